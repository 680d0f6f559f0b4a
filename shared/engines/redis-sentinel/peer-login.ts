// How a Redis logs in to its master, and a sentinel to the other sentinels.

import * as z from "zod";
import type { Reply } from "../../engine-kit/redis/client.ts";
import type { Part } from "./spec.ts";

const settings = {
  redis: { config: ["CONFIG"], user: "masteruser", password: "masterauth" },
  sentinel: { config: ["SENTINEL", "CONFIG"], user: "sentinel-user", password: "sentinel-pass" },
};

const settingSchema = z
  .object({ value: z.array(z.string().nullable()) })
  .transform(({ value }) => value[1] ?? "");

export function peerLoginQuestions(part: Part): string[][] {
  const { config, user, password } = settings[part];
  return [user, password].map((name) => [...config, "GET", name]);
}

/** Undefined if CONFIG is disabled, or if the server logs in as a user that has a password of its own. */
export function peerPasswordIn(replies: Reply[]): string | undefined {
  const [user, password] = replies.map((reply) => settingSchema.safeParse(reply).data);
  return user === "" || user === "default" ? password : undefined;
}

/** The server's open links stay. */
export function setPeerPassword(part: Part, value: string): string[] {
  const { config, password } = settings[part];
  return [...config, "SET", password, value];
}
