import * as z from "zod";
import { coreEvents, statefulClusters } from "../../shared/kubernetes/resources.ts";
import { readCluster } from "../clusters.ts";
import { type ClusterPattern, filterOf } from "../flags/filter.ts";
import { page, remark, screenOf } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { table } from "../output/table.ts";
import { inLiveScope } from "../scope.ts";
import type { HistoryFlags } from "./journal.ts";

const noticeSchema = z
  .object({
    metadata: z.object({ creationTimestamp: z.string(), resourceVersion: z.coerce.number().catch(0) }),
    type: z.string().default("Normal"),
    reason: z.string().default(""),
    message: z.string().default(""),
  })
  .transform(({ metadata, ...notice }) => ({
    time: metadata.creationTimestamp,
    order: metadata.resourceVersion,
    ...notice,
  }));

/** With no journal at hand, the Events that Reknit wrote on the StatefulCluster tell the short version. */
export async function showNotices(
  { site, namespace, name }: ClusterPattern,
  flags: HistoryFlags,
): Promise<void> {
  const { since, until, types } = filterOf(flags);
  if (site ?? flags.site ?? types)
    throw new Error("A site and --type need a journal. Add --journal FILE or --table NAME.");

  await inLiveScope({ ...flags, namespace: namespace ?? flags.namespace }, async (scope) => {
    const fields = { "involvedObject.kind": statefulClusters.kind, "involvedObject.name": name };
    const found = await scope.kubernetes.list(
      { ...coreEvents, schema: noticeSchema },
      { namespace: scope.namespace, fields },
    );
    // A mistyped name must not look like a quiet cluster.
    if (found.length === 0) await readCluster(scope, name);
    const notices = found
      .filter(({ time }) => !(since && new Date(time) < since) && !(until && new Date(time) > until))
      .toSorted((a, b) => a.time.localeCompare(b.time) || a.order - b.order)
      .slice(-flags.limit)
      .map(({ time, type, reason, message }) => ({ time, type, reason, message }));

    const rows = table(screenOf(process.stdout), notices, {
      TIME: ({ time }) => time,
      REASON: ({ type, reason }) => ({ text: reason, style: type === "Warning" ? "yellow" : "green" }),
      MESSAGE: ({ message }) => message,
    });
    print(flags.output, { notices }, () => page(rows));
    const what =
      notices.length > 0 ? "These are Kubernetes Events" : `${name} has no recent Kubernetes Event`;
    remark(`${what}. For the whole story, add --journal FILE or --table NAME.`);
  });
}
