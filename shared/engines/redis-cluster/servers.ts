import * as z from "zod";
import type { Context } from "../../engine-kit/concern.ts";
import type { DialRedis, RedisClient } from "../../engine-kit/redis/client.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import { serverPoll } from "../../engine-kit/redis/signs.ts";
import { parseServer, questions } from "./replies.ts";
import type { Memory, ServerState } from "./snapshot.ts";
import { portOf, type RedisClusterSpec } from "./spec.ts";

const clusterPoll = [...serverPoll, ["CLUSTER", "INFO"]];

export type ClusterContext = Context<RedisClusterSpec, Memory>;

/** A pass's way to the servers. Each has one connection, so a command reaches the process that was just read. */
export interface Servers {
  send(pod: string, ...batch: Parameters<RedisClient["send"]>): ReturnType<RedisClient["send"]>;
  /** Sends one command, and throws the server's refusal. */
  call(pod: string, ...words: string[]): Promise<void>;
  read(pod: string): Promise<ServerState | null>;
}

export function serversOf(context: ClusterContext, dial: DialRedis): Servers {
  const { tls, credentials } = context.spec.nodes;
  const send: Servers["send"] = async (pod, ...batch) => {
    const client = await context.keep(`redis/${pod}`, () =>
      dial(context, { pod, port: portOf(context.spec), tls, credentials, pollWith: clusterPoll }),
    );
    return client.send(...batch);
  };

  return {
    send,
    async call(pod, ...words) {
      valueOf((await send(pod, [words]))[0]);
    },
    async read(pod) {
      const state = parseServer(await send(pod, questions));
      if (!state || state.openSlots.length === 0) return state;
      const counts = await send(
        pod,
        state.openSlots.map(({ slot }) => ["CLUSTER", "COUNTKEYSINSLOT", String(slot)]),
      );
      const openSlots = state.openSlots.map((open, at) => ({
        ...open,
        keys: z.int().parse(valueOf(counts[at])),
      }));
      return { ...state, openSlots };
    },
  };
}
