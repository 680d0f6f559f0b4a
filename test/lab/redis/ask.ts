import { Redis, type RedisOptions } from "ioredis";
import * as z from "zod";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { masterName } from "./manifests.ts";

/** A sandbox, with the way to log in if its servers ask for one. */
export type RedisLab = Sandbox & { login?: Pick<RedisOptions, "username" | "password" | "tls"> };

type Fields = Record<string, string>;

export function askRedis(lab: RedisLab, pod: string, ...command: string[]): Promise<unknown> {
  return ask(lab, pod, 6379, command);
}

export function askSentinel(lab: RedisLab, pod: string, ...command: string[]): Promise<unknown> {
  return ask(lab, pod, 26379, command);
}

/** The fields of INFO, such as `role` and `master_link_status`. */
export async function redisInfo(lab: RedisLab, pod: string): Promise<Fields> {
  const text = z.string().parse(await askRedis(lab, pod, "INFO"));
  return Object.fromEntries(
    [...text.matchAll(/^(\w+):(.*)$/gm)].map(([, name = "", value = ""]) => [name, value]),
  );
}

/** The fields of SENTINEL MASTER, such as `ip`, `flags` and `num-other-sentinels`. */
export async function sentinelInfo(lab: RedisLab, pod: string): Promise<Fields> {
  const flat = z.array(z.string()).parse(await askSentinel(lab, pod, "SENTINEL", "MASTER", masterName));
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1] ?? ""]] : [])));
}

async function ask(
  lab: RedisLab,
  pod: string,
  port: number,
  [name = "", ...args]: string[],
): Promise<unknown> {
  const client = new Redis({
    host: "127.0.0.1",
    port: await lab.forward(pod, port),
    protocol: 2,
    retryStrategy: null,
    enableReadyCheck: false,
    disableClientInfo: true,
    commandTimeout: 10_000,
    ...lab.login,
  });
  // The command's own rejection reports the failure.
  client.on("error", () => undefined);
  try {
    return await client.call(name, args);
  } finally {
    client.disconnect();
  }
}
