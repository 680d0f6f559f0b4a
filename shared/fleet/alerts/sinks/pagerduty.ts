import type { Notice } from "../alert.ts";
import type { SinkOf } from "../config.ts";
import { truncate } from "../truncate.ts";
import type { Post } from "./post.ts";

const summaryLimit = 1024;

/** Events API v2. */
export function pagerDutyPost({ url, routingKey }: SinkOf<"pagerduty">, notice: Notice): Post {
  const { status, severity, title, code, message, advice, since, link, site, namespace, name } = notice;
  const trigger = {
    event_action: "trigger",
    payload: {
      summary: truncate(`${title}: ${message}`.replaceAll(/\s+/g, " "), summaryLimit),
      severity,
      source: site ?? "reknit",
      timestamp: since,
      component: name,
      group: namespace,
      class: code,
      custom_details: { message, advice },
    },
    client: "Reknit",
    ...(link && { client_url: link, links: [{ href: link, text: "Open in Reknit" }] }),
  };
  const event = status === "firing" ? trigger : { event_action: "resolve" };
  return { url, body: JSON.stringify({ routing_key: routingKey, dedup_key: notice.key, ...event }) };
}
