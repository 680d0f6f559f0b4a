import { BadFile } from "../base/bad-file.ts";
import { hasStatus, NotInFiles } from "../base/errors.ts";
import { withinFairTime } from "../base/within.ts";
import type { Metadata, Pod } from "../kubernetes/objects.ts";
import { claims, deployments, pods, type Resource, statefulSets } from "../kubernetes/resources.ts";
import { matches, type Selector } from "../model/selector.ts";
import type { Context, Named } from "./concern.ts";
import type { Group } from "./group.ts";

const optionalReadMs = 2000;

type Workloads = Omit<Group, "pods">;

export async function readGroup(context: Context, selector: Selector): Promise<Group> {
  const [members, workloads] = await Promise.all([
    readPods(context, selector),
    readWorkloads(context, selector),
  ]);
  return groupOf(members, workloads, selector);
}

export async function readPods({ kubernetes, cluster }: Context, selector: Selector): Promise<Pod[]> {
  const found = await kubernetes.list(pods, { namespace: cluster.namespace, selector });
  // A backup's or a hook's pod often has its chart's labels, and is no member.
  return found.filter(({ metadata }) => !metadata.ownerReferences.some(({ kind }) => kind === "Job"));
}

/**
 * For objects that no label selector can find. It gives every relevant one of the namespace, freshly read, and perhaps
 * others. In a large namespace, a pass that finds nothing new reads only the relevant ones.
 */
export function listRelevant<Item extends Named>(
  context: Context,
  resource: Resource<Item>,
  isRelevant: (item: Item) => boolean,
): Promise<Item[]> {
  return listRelevantOnceKnown(context, resource, () => Promise.resolve(isRelevant));
}

/** For when another read must show what is relevant. Only a large namespace waits for `learn`. */
export function listRelevantOnceKnown<Item extends Named>(
  context: Context,
  resource: Resource<Item>,
  learn: () => Promise<(item: Item) => boolean>,
): Promise<Item[]> {
  const { namespace } = context.cluster;
  return context.listRelevant?.(resource, learn) ?? context.kubernetes.list(resource, { namespace });
}

/** Picks the workloads whose pods one of the selectors would match. */
export function makesPodsOf(...selectors: Selector[]): (workload: Group["deployments"][number]) => boolean {
  return ({ spec }) => selectors.some((selector) => matches(selector, spec.template.metadata.labels));
}

/** One read serves several groups, which `groupOf` tells apart. */
export async function readWorkloads(
  context: Context,
  ...selectors: [Selector, ...Selector[]]
): Promise<Workloads> {
  const [sets = [], others = []] = await Promise.all([
    unlessAbsentFromFiles(listRelevant(context, statefulSets, makesPodsOf(...selectors))),
    unlessAbsentFromFiles(listRelevant(context, deployments, makesPodsOf(...selectors))),
  ]);
  return { statefulSets: sets, deployments: others };
}

export function groupOf(members: Pod[], workloads: Workloads, selector: Selector): Group {
  const makesMembers = makesPodsOf(selector);
  return {
    pods: members,
    statefulSets: workloads.statefulSets.filter(makesMembers),
    deployments: workloads.deployments.filter(makesMembers),
  };
}

/** A claim need not have its pod's labels, so the caller picks. Undefined if they cannot be read. */
export async function readClaims(
  context: Context,
  isOwn: (claim: Metadata) => boolean,
): Promise<(Metadata & { created?: string })[] | undefined> {
  const found = await orUnknown(listRelevant(context, claims, ({ metadata }) => isOwn(metadata)));
  return found
    ?.filter(({ metadata }) => isOwn(metadata))
    .map(({ metadata }) => ({ ...metadata, created: metadata.creationTimestamp }));
}

/** For a read that a plan can do without: undefined if it fails or is slow, so that it never holds up a repair. */
export async function orUnknown<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await withinFairTime(optionalReadMs, read);
  } catch (error) {
    if (error instanceof BadFile) throw error;
    return undefined;
  }
}

/** Undefined if the read is forbidden, or not in the files. Any other failure is the caller's to hear of. */
export async function unlessForbidden<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await unlessAbsentFromFiles(read);
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

export async function unlessAbsentFromFiles<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof NotInFiles) return undefined;
    throw error;
  }
}
