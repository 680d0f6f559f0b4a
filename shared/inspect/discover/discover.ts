import pMap from "p-map";
import { groupBy } from "../../base/group-by.ts";
import type { Layout, Candidate } from "../../engine-kit/discovery/layout.ts";
import { type PodShape, podShapes, templateShapes } from "../../engine-kit/discovery/pod-shape.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { unlessForbidden, unlessAbsentFromFiles } from "../../engine-kit/read-group.ts";
import { engines as registry, specSchema } from "../../engines/all.ts";
import { describeSpecError } from "../../engines/stateful-cluster.ts";
import type { Labels } from "../../model/selector.ts";
import { type Reader, candidateOf } from "./candidate.ts";

export interface DiscoverySource extends Reader {
  /** Left out for every namespace. */
  namespace?: string;
}

export interface Discovered {
  namespace: string;
  name: string;
  layout: string;
  /** Valid, in observe mode, and with no default filled in. */
  spec: object;
  notes: string[];
  podLabels: Labels[];
}

export interface Discovery {
  clusters: Discovered[];
  /** A sentence for each database that was recognised and left out. */
  skipped: string[];
}

interface EngineLayout {
  engine: string;
  layout: Layout;
}

type Match = EngineLayout & Pick<Candidate, "name" | "pods">;

/** Recognises database clusters by their pods' labels. Of a Secret it learns only the names of its keys. */
export async function discover(source: DiscoverySource): Promise<Discovery> {
  const [layouts, pods] = await Promise.all([loadLayouts(), readPods(source)]);
  const byNamespace = groupBy(pods, ({ namespace }) => namespace);
  const results = await pMap(
    matchLayouts(pods, layouts),
    (match) => describe(source, match, byNamespace.get(match.pods[0].namespace) ?? []),
    { concurrency: 8 },
  );
  return {
    clusters: withDistinctNames(results.filter((result) => typeof result === "object")),
    skipped: results.filter((result) => typeof result === "string"),
  };
}

async function loadLayouts(): Promise<EngineLayout[]> {
  const engines: Record<string, Engine> = registry;
  const loading = Object.entries(engines).map(async ([engine, { discovery }]) =>
    ((await discovery?.())?.layouts ?? []).map((layout) => ({ engine, layout })),
  );
  return (await Promise.all(loading)).flat();
}

/** Templates come first: they say what pods should be, and a pod may be left from before a change. */
async function readPods({ kubernetes, namespace }: DiscoverySource): Promise<PodShape[]> {
  const lists = await Promise.all([
    ...templateShapes.map((resource) => unlessForbidden(kubernetes.list(resource, { namespace }))),
    unlessAbsentFromFiles(kubernetes.list(podShapes, { namespace })),
  ]);
  return lists.flatMap((list) => list ?? []);
}

/** A pod goes to the first layout that knows it. */
function matchLayouts(pods: PodShape[], layouts: EngineLayout[]): Match[] {
  const matches = new Map<string, Match>();
  for (const pod of pods) {
    const known = layouts.find(({ layout }) => layout.clusterOf(pod));
    const name = known?.layout.clusterOf(pod);
    if (!known || !name) continue;
    const key = `${pod.namespace} ${name} ${known.engine} ${known.layout.name}`;
    const match = matches.get(key);
    if (match) match.pods.push(pod);
    else matches.set(key, { ...known, name, pods: [pod] });
  }
  return [...matches].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, match]) => match);
}

async function describe(
  reader: Reader,
  match: Match,
  neighbours: PodShape[],
): Promise<Discovered | string | undefined> {
  const { engine, layout, name, pods } = match;
  const { namespace } = pods[0];
  const notes = new Set<string>();
  const draft = await layout.describe(candidateOf(reader, { name, pods, neighbours }, notes));
  if (!draft) return undefined;
  const skipping = `Skipping ${namespace}/${name} (${layout.name})`;
  if ("unsupported" in draft) return `${skipping}: ${draft.unsupported}`;

  const spec = {
    mode: "observe",
    actAfter: draft.actAfter,
    [engine]: draft.engine,
    retention: draft.retention,
  };
  const { error } = specSchema.safeParse(spec);
  if (error) return `${skipping}: its settings make no valid spec. ${describeSpecError(error)}`;
  // A label's value may hold what a name may not.
  const objectName = name.toLowerCase().replaceAll(/[^a-z0-9-]/g, "-");
  return {
    namespace,
    name: objectName,
    layout: layout.name,
    spec,
    notes: [...notes],
    podLabels: pods.map(({ labels }) => labels),
  };
}

/** One release can hold two databases, and applying the second must not replace the first. */
function withDistinctNames(clusters: Discovered[]): Discovered[] {
  const taken = new Set<string>();
  return clusters.map((cluster) => {
    let { name } = cluster;
    for (let number = 2; taken.has(`${cluster.namespace}/${name}`); number += 1)
      name = `${cluster.name}-${number}`;
    taken.add(`${cluster.namespace}/${name}`);
    return { ...cluster, name };
  });
}
