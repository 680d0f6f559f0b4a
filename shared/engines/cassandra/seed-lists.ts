import * as z from "zod";
import type { Context, Named } from "../../engine-kit/concern.ts";
import type { Group } from "../../engine-kit/group.ts";
import { podSpecs, podSpecSchema } from "../../engine-kit/pod-specs.ts";
import { listRelevant, orUnknown, unlessAbsentFromFiles } from "../../engine-kit/read-group.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import { services, statefulSets } from "../../kubernetes/resources.ts";
import { targetSchema } from "../../model/plan.ts";
import { matches } from "../../model/selector.ts";
import type { CassandraSpec } from "./spec.ts";

/** A workload that sets CASSANDRA_SEEDS. The value stays out of the snapshot, like all of the environment. */
export const seedListSchema = z.object({
  target: targetSchema,
  /** `indirect`: it comes from a ConfigMap or a Secret. */
  list: z.enum(["fixed", "indirect"]),
});
export type SeedList = z.infer<typeof seedListSchema>;

const templateSpecs = {
  ...statefulSets,
  schema: z
    .object({
      metadata: metadataSchema,
      spec: z.object({ template: z.object({ spec: podSpecSchema }).prefault({}) }),
    })
    .transform(({ metadata, spec }) => ({ metadata, spec: spec.template.spec })),
};

/** Matches a seeds Service, such as `ring-seeds.shop.svc`, but not a pod under one. */
const seedsService = /(^|,)\s*[-a-z0-9$()_]+-(seeds|seed-service)\s*([.:,]|$)/i;

interface Workload {
  target: SeedList["target"];
  /** Each container's CASSANDRA_SEEDS. Empty where its value comes from elsewhere. */
  lists: string[];
}

export async function readSeedLists(context: Context<CassandraSpec>, group: Group): Promise<SeedList[]> {
  const workloads = (await orUnknown(readWorkloads(context, group))) ?? [];
  return workloads.flatMap(({ target, lists }): SeedList[] => {
    const list = lists.find((each) => !seedsService.test(each));
    return list === undefined ? [] : [{ target, list: list ? "fixed" : "indirect" }];
  });
}

/** Whether the nodes can find no seed but each other, and so cannot be a new data center of a ring elsewhere. */
export async function readSeedsAreOwn(context: Context<CassandraSpec>, group: Group): Promise<boolean> {
  const { cluster, spec } = context;
  const { namespace } = cluster;
  const name = `${cluster.name}-seeds`;
  const [workloads, all = []] = await Promise.all([
    readWorkloads(context, group),
    unlessAbsentFromFiles(listRelevant(context, services, ({ metadata }) => metadata.name === name)),
  ]);
  const service = all.find(({ metadata }) => metadata.name === name);
  const leadsOnlyHere = !service || matches(spec.nodes.selector, service.spec.selector ?? {});
  const ownNames = ["", `.${namespace}`, `.${namespace}.svc`, `.${namespace}.svc.cluster.local`].map(
    (end) => name + end,
  );
  const isOwn = (list: string): boolean => ownNames.includes(list.trim());
  return leadsOnlyHere && workloads.every(({ lists }) => lists.length > 0 && lists.every(isOwn));
}

async function readWorkloads(context: Context<CassandraSpec>, group: Group): Promise<Workload[]> {
  const { kubernetes, cluster, spec } = context;
  const { namespace } = cluster;
  const sets = new Set(group.statefulSets.map(({ metadata }) => metadata.name));
  const isOwn = ({ metadata }: Named): boolean => sets.has(metadata.name);
  const kind = sets.size > 0 ? "StatefulSet" : "Pod";
  const workloads =
    sets.size > 0
      ? (await listRelevant(context, templateSpecs, isOwn)).filter(isOwn)
      : await kubernetes.list(podSpecs, { namespace, selector: spec.nodes.selector });

  return workloads.map(({ metadata: { name, uid }, spec: { containers } }) => ({
    target: { kind, name, uid },
    lists: containers
      .flatMap(({ env }) => env ?? [])
      .filter((variable) => variable.name === "CASSANDRA_SEEDS")
      .map(({ value = "" }) => value),
  }));
}
