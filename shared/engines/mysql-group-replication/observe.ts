import { valueOf } from "../../engine-kit/answer.ts";
import type { Context } from "../../engine-kit/concern.ts";
import { readNodeReadiness, readNodes } from "../../engine-kit/nodes.ts";
import { askAll, probe } from "../../engine-kit/probe.ts";
import { groupOf, listRelevant, makesPodsOf, orUnknown, readPods } from "../../engine-kit/read-group.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { isFinished, isTerminating } from "../../kubernetes/pod-state.ts";
import { statefulSets } from "../../kubernetes/resources.ts";
import { seesMajority, isInGroup } from "./server.ts";
import type { OpenSession } from "./session.ts";
import type { Memory, Seen, Server } from "./snapshot.ts";
import type { MysqlSpec } from "./spec.ts";

export async function observe(context: Context<MysqlSpec, Memory>, open: OpenSession): Promise<Seen> {
  const { selector } = context.spec.members;
  const { ranOn = {} } = context.memory;
  const [pods, sets] = await Promise.all([
    readPods(context, selector),
    orUnknown(listRelevant(context, statefulSets, makesPodsOf(selector))),
  ]);
  const group = groupOf(pods, { statefulSets: sets ?? [], deployments: [] }, selector);
  const read = async ({ metadata }: Pod): Promise<Server> => (await open(context, metadata.name)).read();
  const podsWhere = (answers: Seen["servers"], holds: (server: Server) => boolean): Pod[] =>
    pods.filter(({ metadata }) => {
      const server = valueOf(answers[metadata.name]);
      return server && holds(server);
    });

  const [first, nodeFacts] = await Promise.all([
    askAll(context, pods, read),
    readNodes(context, pods, Object.values(ranOn)),
  ]);
  // The group is read again after those outside it. Otherwise a write that was on its way would look errant.
  const anyOutside = podsWhere(first, (server) => !isInGroup(server)).length > 0;
  const servers = { ...first, ...(anyOutside && (await askAll(context, podsWhere(first, isInGroup), read))) };
  const anyMajority = podsWhere(servers, seesMajority).length > 0;
  if (anyMajority && podsWhere(servers, ({ primary }) => primary).length === 0)
    Object.assign(servers, await terminatingPrimary(context, pods, read));
  const nodes = anyMajority ? undefined : await readNodeReadiness(context);
  return { group, servers, nodes, nodeFacts, statefulSetsUnknown: sets ? undefined : true };
}

/** It serves until its preStop hook has ended, which leaves time for a switchover. No other terminating pod is a member. */
async function terminatingPrimary(
  context: Context,
  pods: Pod[],
  read: (pod: Pod) => Promise<Server>,
): Promise<Seen["servers"]> {
  const asking = pods
    .filter((pod) => isTerminating(pod) && !isFinished(pod))
    .map(async (pod) => [pod.metadata.name, await probe(context, () => read(pod))] as const);
  const primaries = (await Promise.all(asking)).filter(([, answer]) => {
    const server = valueOf(answer);
    return server?.primary && server.singlePrimary && seesMajority(server);
  });
  return Object.fromEntries(primaries);
}
