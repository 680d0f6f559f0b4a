import { createHmac } from "node:crypto";
import type { Notice } from "../alert.ts";
import type { SinkOf } from "../config.ts";
import type { Post } from "./post.ts";

/** Signed as Standard Webhooks says, so that any of its libraries can verify it. */
export function webhookPost({ url, headers, secret }: SinkOf<"webhook">, notice: Notice, now: number): Post {
  const { id, status, ...data } = notice;
  const body = JSON.stringify({ type: `alert.${status}`, timestamp: data.resolvedAt ?? data.since, data });
  const sentAt = String(Math.floor(now / 1000));
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const signature = createHmac("sha256", key).update(`${id}.${sentAt}.${body}`).digest("base64");
  const signed = { "webhook-id": id, "webhook-timestamp": sentAt, "webhook-signature": `v1,${signature}` };
  return { url, headers: { ...headers, ...signed }, body };
}
