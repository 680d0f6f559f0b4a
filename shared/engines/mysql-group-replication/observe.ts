import type { Context } from "../../engine-kit/concern.ts";
import { probe } from "../../engine-kit/probe.ts";
import { groupOf, orUnknown, readNodeReadiness, readPods } from "../../engine-kit/read-group.ts";
import { isRunning } from "../../kubernetes/pod-state.ts";
import { statefulSets } from "../../kubernetes/resources.ts";
import { claimsMajority, isInGroup } from "./server.ts";
import type { OpenSession } from "./session.ts";
import type { Seen, Server } from "./snapshot.ts";
import type { MysqlSpec } from "./spec.ts";

export async function observe(context: Context<MysqlSpec>, open: OpenSession): Promise<Seen> {
  async function ask(names: string[]): Promise<Seen["servers"]> {
    const read = async (pod: string): Promise<Server> => (await open(context, pod)).read();
    const answers = names.map(async (pod) => [pod, await probe(context, () => read(pod))] as const);
    return Object.fromEntries(await Promise.all(answers));
  }

  const { selector } = context.spec.members;
  const [pods, sets] = await Promise.all([
    readPods(context, selector),
    orUnknown(context.kubernetes.list(statefulSets, { namespace: context.cluster.namespace })),
  ]);
  const group = groupOf(pods, { statefulSets: sets ?? [], deployments: [] }, selector);
  const first = await ask(group.pods.filter(isRunning).map(({ metadata }) => metadata.name));
  // The group is read after those outside it, or a write that was on its way would look errant.
  const anyOutside = podsWhere(first, (server) => !isInGroup(server)).length > 0;
  const servers = { ...first, ...(anyOutside && (await ask(podsWhere(first, isInGroup)))) };
  const anyMajority = podsWhere(servers, claimsMajority).length > 0;
  const nodes = anyMajority ? undefined : await readNodeReadiness(context);
  return { group, servers, nodes, statefulSetsUnknown: sets ? undefined : true };
}

function podsWhere(servers: Seen["servers"], holds: (server: Server) => boolean): string[] {
  return Object.entries(servers)
    .filter(([, answer]) => answer.kind === "answered" && holds(answer.value))
    .map(([pod]) => pod);
}
