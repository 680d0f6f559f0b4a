import { severityOf, type Topic } from "./alert.ts";
import type { Sink } from "./config.ts";

/**
 * An alert about Reknit itself has no site, so it goes only to the sinks that take every site.
 * TableDown goes to all, since it stops every site's other alerts.
 */
export function takes({ sites = ["*"], severities }: Sink, topic: Topic): boolean {
  const { site = "" } = topic;
  const matches = (pattern: string): boolean =>
    pattern.endsWith("*") ? site.startsWith(pattern.slice(0, -1)) : pattern === site;
  return severities.includes(severityOf(topic)) && (topic.kind === "TableDown" || sites.some(matches));
}
