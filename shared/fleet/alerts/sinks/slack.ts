import type { Notice } from "../alert.ts";
import type { SinkOf } from "../config.ts";
import { truncate } from "../truncate.ts";
import type { Post } from "./post.ts";

const sectionLimit = 3000;
const entities: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const marks = { critical: "🔴 Critical", warning: "🟠 Warning", resolved: "🟢 Resolved" };

/** An incoming webhook. Only the link is markup, so nothing in a name or a message can format or mention. */
export function slackPost({ url }: SinkOf<"slack">, notice: Notice): Post {
  const { status, severity, title, code, message, advice, since, resolvedAt, link } = notice;
  const headline = `${marks[status === "resolved" ? status : severity]}: ${title}`;
  const detail = resolvedAt ? `${code}, from ${since} to ${resolvedAt}.` : `${code}: ${message}`;
  const todo = advice && !resolvedAt ? [`What to do: ${advice}`] : [];
  const opening = link && { type: "mrkdwn", verbatim: true, text: `<${escaped(link)}|Open in Reknit>` };
  const blocks = [
    ...[headline, detail, ...todo].map((text) => ({
      type: "section",
      text: { type: "plain_text", emoji: false, text: escaped(text) },
    })),
    ...(opening ? [{ type: "context", elements: [opening] }] : []),
  ];
  return {
    url,
    body: JSON.stringify({ text: escaped(headline), mrkdwn: false, unfurl_links: false, blocks }),
  };
}

function escaped(text: string): string {
  return truncate(text, sectionLimit, (character) => entities[character] ?? character);
}
