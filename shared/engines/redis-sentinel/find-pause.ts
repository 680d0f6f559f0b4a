import * as z from "zod";
import { valueOf } from "../../engine-kit/answer.ts";
import { orUnknown } from "../../engine-kit/read-group.ts";
import type { Reply } from "../../engine-kit/redis/client.ts";
import type { Servers } from "./servers.ts";
import type { Seen } from "./snapshot.ts";

type RedisAnswers = Seen["redis"]["answers"];

/**
 * Marks a master whose writes are paused. Its list of clients can be long, so it is asked for only once a sentinel
 * has waited some seconds for a reply. A short pause, as in a switchover, therefore goes unseen.
 */
export async function withPauses(
  answers: { redis: RedisAnswers; sentinel: Seen["sentinel"]["answers"] },
  servers: Servers,
): Promise<RedisAnswers> {
  const awaited = Object.values(answers.sentinel)
    .map((answer) => valueOf(answer)?.group?.master)
    .filter((master) => master?.health !== "up");
  const checked = Object.entries(answers.redis).map(
    async ([pod, answer]): Promise<[string, typeof answer]> => {
      const state = valueOf(answer);
      if (!state?.hasBlockedClients || !awaited.some((master) => master?.id === state.runId))
        return [pod, answer];
      const [clients] = (await orUnknown(servers.send("redis", pod, [pauseQuestion]))) ?? [];
      const refusesWrites = showsPause(clients) ? ({ cause: "paused" } as const) : state.refusesWrites;
      return [pod, { kind: "answered", value: { ...state, refusesWrites } }];
    },
  );
  return Object.fromEntries(await Promise.all(checked));
}

const pauseQuestion = ["CLIENT", "LIST", "TYPE", "normal"];

/** Redis's INFO does not show a pause. But a sentinel publishes every two seconds, and only a pause blocks that. */
function showsPause(clients: Reply | undefined): boolean {
  const list = z.object({ value: z.string() }).safeParse(clients).data?.value ?? "";
  return / flags=\w*b\w* .* cmd=publish\b/.test(list);
}
