import { unescape } from "node:querystring";
import * as z from "zod";
import type { Notice } from "./alert.ts";
import type { Sink } from "./config.ts";
import { alertmanagerPost } from "./sinks/alertmanager.ts";
import { pagerDutyPost } from "./sinks/pagerduty.ts";
import type { Post } from "./sinks/post.ts";
import { slackPost } from "./sinks/slack.ts";
import { webhookPost } from "./sinks/webhook.ts";

export const sendTimeoutMs = 10_000;
const badNoticeStatuses = [400, 413, 422];
const causeSchema = z.object({ cause: z.object({ code: z.string().regex(/^[A-Z_]+$/) }) });

export interface Failure {
  /** Holds nothing of the sink's address or its reply, since either may hold a secret. */
  cause: string;
  /** The sink is up, and may take other notices. */
  refused?: boolean;
  retryAfterMs?: number;
}

/** One try. It never rejects. */
export async function sendNotice(sink: Sink, notice: Notice, now: number): Promise<Failure | undefined> {
  const signal = AbortSignal.timeout(sendTimeoutMs);
  try {
    const { ok, status, headers, body } = await fetch(requestOf(postOf(sink, notice, now)), { signal });
    await body?.cancel().catch(() => {});
    if (ok) return undefined;
    return {
      cause: `it answered ${status}`,
      refused: badNoticeStatuses.includes(status),
      retryAfterMs: Number(headers.get("retry-after")) * 1000 || undefined,
    };
  } catch (error) {
    const code = causeSchema.safeParse(error).data?.cause.code;
    return { cause: signal.aborted ? "no answer in time" : `the request failed${code ? ` (${code})` : ""}` };
  }
}

function postOf(sink: Sink, notice: Notice, now: number): Post {
  switch (sink.type) {
    case "slack":
      return slackPost(sink, notice);
    case "pagerduty":
      return pagerDutyPost(sink, notice);
    case "alertmanager":
      return alertmanagerPost(sink, notice, now);
    case "webhook":
      return webhookPost(sink, notice, now);
  }
}

function requestOf(post: Post): Request {
  const url = new URL(post.url);
  const headers = new Headers(post.headers);
  headers.set("content-type", "application/json");
  headers.set("user-agent", "reknit");
  if (url.username || url.password) {
    const account = Buffer.from(unescape(`${url.username}:${url.password}`));
    headers.set("authorization", `Basic ${account.toString("base64")}`);
    url.username = url.password = "";
  }
  // A redirect would carry the keys elsewhere, or end at a sign-in page that answers 200.
  return new Request(url, { method: "POST", headers, body: post.body, redirect: "manual" });
}
