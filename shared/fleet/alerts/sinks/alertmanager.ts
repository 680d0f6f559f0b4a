import { minutes } from "../../../base/duration.ts";
import type { Notice } from "../alert.ts";
import type { SinkOf } from "../config.ts";
import type { Post } from "./post.ts";

/** Alertmanager forgets its alerts when it restarts, and resolves one that is not sent again before it ends. */
export const repeatMs = minutes(2);
const lastsMs = minutes(15);

/** API v2. The labels are an alert's identity, so what may change while it fires is an annotation. */
export function alertmanagerPost(sink: SinkOf<"alertmanager">, notice: Notice, now: number): Post {
  const { kind, severity, site, namespace, name, title, code, message, since, resolvedAt, link } = notice;
  const url = new URL(sink.url);
  url.pathname = url.pathname.replace(/(\/api\/v2(\/alerts)?)?\/?$/, "/api/v2/alerts");
  const alert = {
    labels: {
      alertname: `Reknit${kind}`,
      severity,
      site,
      namespace,
      statefulcluster: name,
      loss: notice.loss,
    },
    annotations: { summary: title, description: message, code, advice: notice.advice },
    startsAt: since,
    endsAt: resolvedAt ?? new Date(now + lastsMs).toISOString(),
    generatorURL: link,
  };
  return { url: url.href, headers: sink.headers, body: JSON.stringify([alert]) };
}
