import * as z from "zod";
import type { Reply } from "./client.ts";

// Redis decides in processCommand whether to refuse a write. This makes the same checks in the same order, from INFO
// and PING, so that Reknit never has to try a write.

export const refusalSchema = z.discriminatedUnion("cause", [
  z.object({ cause: z.literal("snapshot"), retrying: z.boolean() }),
  z.object({ cause: z.literal("append-only-file"), error: z.string() }),
  z.object({ cause: z.literal("memory"), used: z.number(), limit: z.number(), policy: z.string() }),
  z.object({ cause: z.literal("replicas"), good: z.int(), needed: z.int().optional() }),
  z.object({ cause: z.literal("paused") }),
  z.object({ cause: z.literal("protected") }),
]);
export type Refusal = z.infer<typeof refusalSchema>;

const number = z.coerce.number();

export const refusalInfoSchema = z.object({
  redis_version: z.string().default(""),
  rejected_connections: number.default(0),
  used_memory: number.default(0),
  mem_not_counted_for_evict: number.default(0),
  maxmemory: number.default(0),
  maxmemory_policy: z.string().default("noeviction"),
  errorstat_OOM: z.string().optional(),
  rdb_bgsave_in_progress: z.string().optional(),
  /** INFO has this field only where a minimum is set. */
  min_slaves_good_slaves: number.optional(),
});

interface Evidence {
  info: z.infer<typeof refusalInfoSchema>;
  ping?: Reply;
  keys: number;
  expiringKeys: number;
  minReplicas?: number;
  /** `protected-mode` is on, and Reknit got in with no password. */
  isUnderProtectedMode: boolean;
  bind?: string;
}

export function whyWritesFail(evidence: Evidence): Refusal | undefined {
  return outOfMemory(evidence) ?? diskError(evidence) ?? protectedMode(evidence) ?? tooFewReplicas(evidence);
}

/** A port-forward comes from loopback, and gets in. So does a mesh's proxy, which is why a client must have been refused. */
function protectedMode({ info, isUnderProtectedMode, bind }: Evidence): Refusal | undefined {
  // Before Redis 7, any `bind` turns it off.
  const isWaived = Number.parseInt(info.redis_version, 10) < 7 && Boolean(bind);
  return isUnderProtectedMode && !isWaived && info.rejected_connections > 0
    ? { cause: "protected" }
    : undefined;
}

const largestUsualWriteBytes = 1_048_576;

/** A write's own buffer counts too. So a full server refuses each write, and is this much under its limit in between. */
export function marginUnder(limit: number): number {
  return Math.min(limit / 50, largestUsualWriteBytes);
}

function outOfMemory({ info, keys, expiringKeys }: Evidence): Refusal | undefined {
  const { maxmemory: limit, maxmemory_policy: policy } = info;
  const evictable = policy.startsWith("volatile") ? expiringKeys : keys;
  if (limit === 0 || (policy !== "noeviction" && evictable > 0)) return undefined;
  const used = info.used_memory - info.mem_not_counted_for_evict;
  const margin = info.errorstat_OOM ? marginUnder(limit) : 0;
  return used > limit - margin ? { cause: "memory", used, limit, policy } : undefined;
}

/** Redis refuses PING whenever a disk error makes it refuse writes. */
function diskError({ info, ping }: Evidence): Refusal | undefined {
  if (!ping || !("error" in ping) || !ping.error.startsWith("MISCONF")) return undefined;
  const [, error] = /AOF file: ([A-Za-z /-]+)/.exec(ping.error) ?? [];
  return error
    ? { cause: "append-only-file", error }
    : { cause: "snapshot", retrying: info.rdb_bgsave_in_progress === "1" };
}

function tooFewReplicas({ info, minReplicas: needed }: Evidence): Refusal | undefined {
  const good = info.min_slaves_good_slaves;
  return good !== undefined && good < (needed ?? 1) ? { cause: "replicas", good, needed } : undefined;
}

/** Follows "refuses writes: ". */
export function describeRefusal(refusal: Refusal): string {
  switch (refusal.cause) {
    case "snapshot":
      return "its last snapshot failed (MISCONF). Its log says why. Check the free space and the permissions of its volume, and that it has the memory to fork";
    case "append-only-file":
      return `it cannot write its append-only file (MISCONF: ${refusal.error}). It goes on by itself once it can`;
    case "memory": {
      const { used, limit, policy } = refusal;
      const why = policy.startsWith("volatile") ? ", since no key has an expiry" : "";
      return `it uses about ${inMebibytes(used, 2)}, and maxmemory is ${inMebibytes(limit, 6)}. Its policy ${policy} can evict nothing${why}. Raise maxmemory, or delete keys`;
    }
    case "replicas":
      return `it has ${refusal.good} replicas in sync, and min-replicas-to-write is ${refusal.needed ?? "higher"}`;
    case "protected":
      return "it is in protected mode and has no password, so it turns away every connection from another pod. Give it a password, or set protected-mode to no";
    case "paused":
      return "they are held by CLIENT PAUSE, or by a FAILOVER or SHUTDOWN that waits for a replica";
  }
}

/** The memory in use is rounded, so that the message does not change with each pass. */
function inMebibytes(bytes: number, digits: number): string {
  return `${Number((bytes / 2 ** 20).toPrecision(digits))} MiB`;
}
