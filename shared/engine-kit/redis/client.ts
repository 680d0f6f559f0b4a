import type { PodGroup } from "../../model/pod-group.ts";
import type { Context } from "../concern.ts";

/** A server's own refusal is a reply. Only a broken connection rejects. */
export type Reply = { value: unknown } | { error: string };

export interface RedisClient {
  /** Sends the commands in one write. Keys need not be UTF-8, so with `binary` each character stands for one byte, both ways. */
  send(commands: string[][], options?: { binary: boolean }): Promise<Reply[]>;
}

export interface RedisTarget extends Pick<PodGroup, "tls" | "credentials"> {
  pod: string;
  port: number;
  /** What to ask between passes, from `signs.ts`. By default, `serverPoll`. */
  pollWith?: string[][];
}

/** Connects and logs in. */
export type DialRedis = (context: Context, target: RedisTarget) => Promise<RedisClient>;
