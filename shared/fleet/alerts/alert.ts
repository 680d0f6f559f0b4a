import { createHash } from "node:crypto";
import * as z from "zod";
import type { ClusterKey } from "../../model/names.ts";
import { idOfTime } from "../incidents/id.ts";

export const severitySchema = z.enum(["critical", "warning"]);

const kinds = {
  NeedsAttention: { severity: "critical", says: "needs a person" },
  ClusterStuck: { severity: "warning", says: "is not healing" },
  SiteUnreachable: { severity: "critical", says: "is unreachable" },
  SiteBehind: { severity: "critical", says: "has clusters that are not being checked" },
  SiteSilent: { severity: "warning", says: "is silent" },
  DeadLetters: { severity: "warning", says: "has dead letters" },
  TableDown: { severity: "critical", says: "cannot use its table" },
  Test: { severity: "warning", says: "is testing this sink" },
} as const;

/** What an alert is about: a cluster, a site, or with no site, Reknit itself. */
export const topicSchema = z.object({
  kind: z.enum(Object.keys(kinds) as (keyof typeof kinds)[]),
  site: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string().optional(),
  /** Each loss has a page of its own, so that a loss that is not yet acknowledged hides no later fault. */
  loss: z.string().optional(),
});
export type Topic = z.infer<typeof topicSchema>;

export const faultSchema = z.object({
  code: z.string(),
  message: z.string(),
  /** What the catalogue says to do, if the message does not. */
  advice: z.string().optional(),
  since: z.string(),
});
export type Fault = z.infer<typeof faultSchema>;

/** What a sink is told. */
export interface Notice extends Topic, Fault {
  /** The same for each try at this notice. */
  id: string;
  /** The same for an alert's firing and its resolution. */
  key: string;
  status: "firing" | "resolved";
  severity: z.infer<typeof severitySchema>;
  title: string;
  resolvedAt?: string;
  link?: string;
}

export function idOf(topic: Topic): string {
  return [topic.kind, ...pathOf(topic), ...(topic.loss === undefined ? [] : [topic.loss])].join("/");
}

export function isAbout(topic: Topic, { site, namespace, name }: ClusterKey): boolean {
  return topic.site === site && topic.namespace === namespace && topic.name === name;
}

export function severityOf({ kind }: Topic): Notice["severity"] {
  return kinds[kind].severity;
}

export function noticeOf(
  topic: Topic,
  fault: Fault & { resolvedAt?: string; raisedAt?: number; inherited?: boolean },
  dashboardUrl?: string,
): Notice {
  const { code, message, advice, since, resolvedAt } = fault;
  const status = resolvedAt === undefined ? "firing" : "resolved";
  const path = pathOf(topic).join("/");
  // An outage is dated from when Reknit lost sight, which can be before its incident began. A loss is raised again
  // for as long as it stands, and an inherited alert was raised by another process, so those go by their own time.
  const raisedAt = topic.loss === undefined && !fault.inherited ? fault.raisedAt : undefined;
  const subject = topic.site === undefined ? "Reknit" : topic.name === undefined ? `Site ${path}` : path;
  return {
    id: `msg_${digest(`${idOf(topic)} ${since} ${status}`)}`,
    key: `reknit-${digest(idOf(topic))}`,
    status,
    severity: severityOf(topic),
    ...topic,
    title: `${subject} ${topic.loss === undefined ? kinds[topic.kind].says : "has lost data"}`,
    code,
    message,
    advice,
    since,
    resolvedAt,
    link: dashboardUrl && dashboardUrl.replace(/\/+$/, "") + pageOf(topic, raisedAt ?? Date.parse(since)),
  };
}

function pathOf({ site, namespace, name }: Topic): string[] {
  return [site, namespace, name].filter((part) => part !== undefined);
}

/** A cluster's alert leads to the incident that was open at that time. */
function pageOf(topic: Topic, time: number): string {
  if (topic.site === undefined) return "/";
  const path = pathOf(topic).map(encodeURIComponent).join("/");
  if (topic.name === undefined) return `/sites/${path}`;
  return Number.isNaN(time) ? `/clusters/${path}` : `/clusters/${path}/incidents/${idOfTime(time)}`;
}

/** A cluster's key can be longer than PagerDuty's 255 characters. */
function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}
