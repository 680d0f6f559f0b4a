import type { Context } from "../../engine-kit/concern.ts";
import type { DialRedis, RedisClient, Reply } from "../../engine-kit/redis/client.ts";
import { sentinelPoll, serverPoll } from "../../engine-kit/redis/signs.ts";
import { peerLoginQuestions, peerPasswordIn } from "./peer-login.ts";
import {
  parseRedis,
  parseSentinel,
  redisQuestions,
  redisQuestionsWithLogin,
  sentinelQuestions,
} from "./replies.ts";
import type { Memory, RedisState, SentinelState } from "./snapshot.ts";
import { type Part, portOf, type RedisSpec } from "./spec.ts";

export type RedisContext = Context<RedisSpec, Memory>;

/** One pass's way to the servers. Each has one connection, so a command reaches the process that was just read. */
export interface Servers {
  send(part: Part, pod: string, commands: string[][]): Promise<Reply[]>;
  readRedis(pod: string): Promise<RedisState>;
  readSentinel(pod: string): Promise<SentinelState>;
  /** Gives a function that makes this replica report its offset to its master at once. */
  openReporter(pod: string): Promise<() => void>;
}

export function serversOf(context: RedisContext, dial: DialRedis): Servers {
  const { spec } = context;

  function open(part: Part, pod: string): Promise<RedisClient> {
    const { tls, credentials } = spec[part];
    const pollWith = part === "sentinel" ? sentinelPoll : serverPoll;
    return dial(context, { pod, port: portOf(spec, part), tls, credentials, pollWith });
  }

  async function send(part: Part, pod: string, commands: string[][]): Promise<Reply[]> {
    const client = await context.keep(`${part}/${pod}`, () => open(part, pod));
    return client.send(commands);
  }

  /** Once the password has changed, the same exchange asks which one the server sends to its peers. */
  async function read<State>(
    part: Part,
    pod: string,
    questions: string[][],
    parse: (replies: Reply[]) => State,
  ): Promise<State> {
    const { credentials } = spec[part];
    const previous = credentials ? await context.previousPasswords(credentials) : [];
    if (previous.length === 0) return parse(await send(part, pod, questions));
    const replies = await send(part, pod, [...questions, ...peerLoginQuestions(part)]);
    const state = parse(replies.slice(0, questions.length));
    const sent = peerPasswordIn(replies.slice(questions.length));
    return sent && previous.includes(sent) ? { ...state, sendsPreviousPassword: true } : state;
  }

  return {
    send,
    async openReporter(pod) {
      // This command gets no reply, so it has a connection of its own. Without it, the report comes within a second.
      const client = await open("redis", pod);
      return () => void client.send([["REPLCONF", "GETACK", "*"]]).catch(() => undefined);
    },
    readRedis: (pod) =>
      read("redis", pod, spec.redis.credentials ? redisQuestionsWithLogin : redisQuestions, (replies) =>
        parseRedis(replies, portOf(spec, "redis"), Boolean(spec.redis.credentials)),
      ),
    readSentinel: (pod) =>
      read("sentinel", pod, sentinelQuestions(spec.masterName), (replies) =>
        parseSentinel(replies, spec.masterName, portOf(spec, "sentinel")),
      ),
  };
}
