import { KubernetesError } from "../../base/errors.ts";
import type { Context } from "../../engine-kit/concern.ts";
import { listRelevantOnceKnown, orUnknown, unlessAbsentFromFiles } from "../../engine-kit/read-group.ts";
import { claimsMountedBy, claimStemsOf } from "../../kubernetes/declared.ts";
import type { Claim, Pod, StatefulSet } from "../../kubernetes/objects.ts";
import {
  coreEvents,
  pods,
  type Resource,
  statefulClusters,
  statefulSets,
  volumes,
} from "../../kubernetes/resources.ts";
import { matches, type Selector } from "../../model/selector.ts";
import type { ChosenEngine } from "../stateful-cluster.ts";
import { claimsInDetail, type ReadClaim } from "./claims.ts";
import { stemOf } from "./plan/revisions.ts";
import { workloads } from "./referrers.ts";
import type { Memory, Seen } from "./snapshot.ts";
import type { RetentionSpec } from "./spec.ts";

export type RetentionContext = Context<RetentionSpec, Memory>;

interface Namespace {
  claims?: ReadClaim[];
  pods?: Pod[];
  statefulSets: StatefulSet[];
}

/** No selector will do, because a pod or a StatefulSet with any labels can use a claim. */
export async function readObjects(context: RetentionContext): Promise<Seen> {
  const {
    kubernetes,
    cluster,
    spec: { selector },
  } = context;
  let selected: Promise<StatefulSet[]> | undefined;
  async function relevanceWith(claims: ReadClaim[] = []): Promise<Relevance> {
    selected ??= kubernetes.list(statefulSets, { namespace: cluster.namespace, selector });
    return relevanceIn({ statefulSets: await selected, claims }, selector);
  }

  const claims = await unlessAbsentFromFiles(
    listRelevantOnceKnown(context, claimsInDetail, async () => {
      const relevance = await relevanceWith();
      return ({ claim, cloneOf }) => relevance.claim(claim) || cloneOf.length > 0;
    }),
  );
  // A rollback shows first on a StatefulSet, so those are read last.
  const found: Namespace = {
    claims,
    pods: await unlessAbsentFromFiles(
      listRelevantOnceKnown(context, pods, async () => (await relevanceWith(claims)).pod),
    ),
    statefulSets: await listRelevantOnceKnown(
      context,
      statefulSets,
      async () => (await relevanceWith(claims)).statefulSet,
    ),
  };
  const unread = (["claims", "pods"] as const).filter((kind) => found[kind] === undefined);
  return { ...relevant(found, selector), lastEvents: {}, volumes: {}, unread };
}

export function newlyKeptAndDeleted({
  keptAndDeleted = [],
  memory,
}: RetentionContext): Seen["keptAndDeleted"] {
  const news = keptAndDeleted.filter(({ uid }) => !memory.keptAndDeleted?.includes(uid));
  return news.length > 0 ? [...new Map(news.map((set) => [set.uid, set])).values()] : undefined;
}

export interface Referrers {
  named: Set<string>;
  /** By the name of a StatefulSet. */
  lastEvents: [string, string][];
}

/** What else uses claims, or lately has. Undefined if any of it cannot be read. */
export async function readReferrers({ kubernetes, cluster }: Context): Promise<Referrers | undefined> {
  // kubectl prints nothing for a kind that has no object, and a plan from files deletes nothing.
  const list = async <Item>(resource: Resource<Item>, fields?: Record<string, string>): Promise<Item[]> =>
    (await unlessAbsentFromFiles(kubernetes.list(resource, { namespace: cluster.namespace, fields }))) ?? [];
  // These lists can be long, and no healing waits for them, so they get more time than an optional read.
  const found = await Promise.all([
    Promise.all(workloads.map((kind) => list(kind))),
    list(coreEvents, { "involvedObject.kind": statefulSets.kind }),
  ]).catch((error: unknown) => {
    if (error instanceof KubernetesError) return undefined;
    throw error;
  });
  if (!found) return undefined;
  const [lists, events] = found;
  const lastEvents = events
    .flatMap(({ involvedObject: { name }, metadata: { creationTimestamp } }): [string, string][] =>
      name && creationTimestamp ? [[name, creationTimestamp]] : [],
    )
    .toSorted(([, a], [, b]) => Date.parse(a) - Date.parse(b));
  return { named: new Set(lists.flat().flatMap(({ spec }) => spec)), lastEvents };
}

export function withReferrers(seen: Seen, referrers: Referrers | undefined): Seen {
  if (!referrers) return { ...seen, unread: [...seen.unread, "referrers"] };
  const names = seen.claims.map(({ metadata }) => metadata.name);
  const stems = [...new Set(names.map(stemOf))];
  return {
    ...seen,
    referred: names.filter((name) => referrers.named.has(name) || seen.referred.includes(name)),
    lastEvents: Object.fromEntries(
      referrers.lastEvents.filter(([set]) => stems.some((stem) => stem.endsWith(`-${set}`))),
    ),
  };
}

export async function readVolumes({ kubernetes, memory }: RetentionContext): Promise<Seen["volumes"]> {
  async function read(claimUid: string, name: string): Promise<[string, Seen["volumes"][string]]> {
    const volume = await kubernetes.get(volumes, { name });
    if (volume?.spec.persistentVolumeReclaimPolicy !== "Retain") return [name, "freed"];
    return [name, (volume.spec.claimRef?.uid ?? claimUid) === claimUid ? "retained" : "reused"];
  }
  const reading = Object.entries(memory.volumes ?? {}).map(([uid, name]) => orUnknown(read(uid, name)));
  return Object.fromEntries((await Promise.all(reading)).filter((entry) => entry !== undefined));
}

/** What the engine's membership concern sees now, and what it remembers. */
export async function askEngine(
  { name, engine, spec }: ChosenEngine,
  context: Context,
): Promise<Seen["engine"]> {
  const cluster = await unlessAbsentFromFiles(context.kubernetes.get(statefulClusters, context.cluster));
  const memory = engine.membership.memory.parse(cluster?.status.memory?.[name] ?? {});
  const seen = await unlessAbsentFromFiles(engine.membership.observe({ ...context, spec, memory }));
  return seen === undefined ? undefined : { seen, memory };
}

/** Whether an object bears on the selected ones. */
interface Relevance {
  claim: (claim: Claim) => boolean;
  statefulSet: (set: StatefulSet) => boolean;
  pod: (pod: Pod) => boolean;
}

function relevanceIn({ statefulSets: allSets, claims = [] }: Namespace, selector: Selector): Relevance {
  const isSelected = ({ metadata }: StatefulSet | Claim): boolean => matches(selector, metadata.labels);
  const selected = allSets.filter(isSelected);
  const names = new Set(selected.map(({ metadata }) => metadata.name));
  const uids = new Set(selected.map(({ metadata }) => metadata.uid));
  const stems = new Set(selected.flatMap(claimStemsOf));

  const isTheirs = (claim: Claim): boolean =>
    isSelected(claim) ||
    stems.has(stemOf(claim.metadata.name)) ||
    claim.metadata.ownerReferences.some(({ uid }) => uids.has(uid));
  const claimNames = new Set(
    claims.filter(({ claim }) => isTheirs(claim)).map(({ metadata }) => metadata.name),
  );
  const claimStems = new Set([...claimNames].map(stemOf));
  return {
    claim: isTheirs,
    statefulSet: (set) => isSelected(set) || claimStemsOf(set).some((stem) => claimStems.has(stem)),
    pod: (pod) =>
      names.has(stemOf(pod.metadata.name)) || claimsMountedBy(pod).some((claim) => claimNames.has(claim)),
  };
}

/** A snapshot is stored, so it keeps only what bears on the selected objects. */
function relevant(
  found: Namespace,
  selector: Selector,
): Pick<Seen, "claims" | "referred" | "statefulSets" | "pods"> {
  const { statefulSets: allSets, claims: detailed = [], pods: allPods = [] } = found;
  const relevance = relevanceIn(found, selector);
  const claims = detailed.map(({ claim }) => claim).filter(relevance.claim);
  const claimNames = new Set(claims.map(({ metadata }) => metadata.name));
  return {
    claims,
    referred: detailed.flatMap(({ cloneOf }) => cloneOf).filter((name) => claimNames.has(name)),
    statefulSets: allSets.filter(relevance.statefulSet),
    pods: allPods
      .filter(relevance.pod)
      .map((pod) => ({ name: pod.metadata.name, mounts: claimsMountedBy(pod) })),
  };
}
