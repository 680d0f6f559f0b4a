import * as z from "zod";
import type { Reply } from "../../engine-kit/redis/client.ts";
import type { Refusal } from "./snapshot.ts";

// Redis decides in processCommand whether to refuse a write. This makes the same checks in the same order, from INFO
// and PING, so that Reknit never has to try a write.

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

function outOfMemory({ info, keys, expiringKeys }: Evidence): Refusal | undefined {
  const { maxmemory: limit, maxmemory_policy: policy } = info;
  const evictable = policy.startsWith("volatile") ? expiringKeys : keys;
  if (limit === 0 || (policy !== "noeviction" && evictable > 0)) return undefined;
  const used = info.used_memory - info.mem_not_counted_for_evict;
  // A write's own buffer counts too. So a full server refuses each write, and is just under its limit in between.
  const margin = info.errorstat_OOM ? Math.min(limit / 50, largestUsualWriteBytes) : 0;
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

export const pauseQuestion = ["CLIENT", "LIST", "TYPE", "normal"];

/** Redis's INFO does not show a pause. But a sentinel publishes every two seconds, and only a pause blocks that. */
export function showsPause(clients: Reply | undefined): boolean {
  const list = z.object({ value: z.string() }).safeParse(clients).data?.value ?? "";
  return / flags=\w*b\w* .* cmd=publish\b/.test(list);
}
