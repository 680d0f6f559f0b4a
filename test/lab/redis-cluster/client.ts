import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import type { RedisLab } from "../redis/ask.ts";
import type { PodSummary } from "../sandbox/pods.ts";

/** A hash tag in each third of the slots: 3300, 7365 and 15495. */
export const tags = [
  { tag: "b", slot: 3300 },
  { tag: "c", slot: 7365 },
  { tag: "a", slot: 15_495 },
];

/** `direct` is for a program inside the lab's network. Any other goes through a port-forward. */
export type ClusterLab = RedisLab & { direct?: boolean };

async function connectTo(lab: ClusterLab, { name, ip }: PodSummary) {
  const address = lab.direct
    ? { host: ip, port: 6379, connectTimeout: 500 }
    : { host: "127.0.0.1", port: await lab.forward(name, 6379) };
  const options = {
    protocol: 2,
    retryStrategy: null,
    enableReadyCheck: false,
    disableClientInfo: true,
    commandTimeout: 6000,
  } as const;
  // The command's own rejection reports the failure.
  return new Redis({ ...options, ...address, ...lab.login }).on("error", () => undefined);
}

export async function withServer<Result>(
  lab: ClusterLab,
  pod: PodSummary,
  work: (redis: Redis) => Promise<Result>,
) {
  const redis = await connectTo(lab, pod);
  return work(redis).finally(() => redis.disconnect());
}

export interface Write {
  id: number;
  key: string;
  at: number;
  pod: string;
  /** Whether a replica confirmed it. */
  replicated: boolean;
}

/** A client that writes to each shard in turn, follows MOVED, and tries another pod after any other failure. */
export function startClusterWriter(lab: ClusterLab, { pauseMs = 30, onWrite = () => {} } = {}) {
  const acknowledged: Write[] = [];
  const routes = new Map<string, { pod: string; redis: Redis }>();
  const state = { stopped: false, tries: 0, movedTo: "" };

  async function routeOf(tag: string) {
    if (routes.has(tag)) return routes.get(tag)!;
    const pods = (await lab.pods()).filter(({ ip }) => ip);
    const pod = pods.find(({ ip }) => ip === state.movedTo) ?? pods[state.tries % pods.length]!;
    return routes.set(tag, { pod: pod.name, redis: await connectTo(lab, pod) }).get(tag)!;
  }

  async function write(tag: string) {
    const [{ pod, redis }, id] = [await routeOf(tag), state.tries];
    const key = `{${tag}}${id}`;
    await redis.set(key, "kept");
    const done = { id, key, at: Date.now(), pod, replicated: false };
    acknowledged.push(done);
    onWrite();
    done.replicated = (await redis.wait(1, 100).catch(() => 0)) > 0;
  }

  async function keepWriting() {
    for (; !state.stopped; await sleep(state.movedTo ? 0 : pauseMs)) {
      const { tag } = tags[acknowledged.length % tags.length]!;
      state.tries += 1;
      state.movedTo = await write(tag).then(
        () => "",
        (error: Error) => {
          routes.get(tag)?.redis.disconnect();
          routes.delete(tag);
          return state.movedTo ? "" : (/^MOVED \d+ (.*):/.exec(error.message)?.[1] ?? "");
        },
      );
    }
    for (const { redis } of routes.values()) redis.disconnect();
  }

  const writing = keepWriting();
  return {
    acknowledged,
    /** Resolves once every shard has taken another write. */
    async writesAgain(timeoutMs?: number) {
      const before = acknowledged.length;
      await lab.until(
        "every shard takes a write",
        () => acknowledged.length > before + tags.length,
        timeoutMs,
      );
    },
    stop() {
      state.stopped = true;
      return writing;
    },
  };
}
export type ClusterWriter = ReturnType<typeof startClusterWriter>;
