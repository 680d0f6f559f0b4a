import { valueOf } from "../../engine-kit/answer.ts";
import type { Context } from "../../engine-kit/concern.ts";
import type { Group } from "../../engine-kit/group.ts";
import { readNodes } from "../../engine-kit/nodes.ts";
import { askAll, probe } from "../../engine-kit/probe.ts";
import { orUnknown, readClaims, readGroup } from "../../engine-kit/read-group.ts";
import { claimsMountedBy, claimStemsOf } from "../../kubernetes/declared.ts";
import type { Metadata, Pod } from "../../kubernetes/objects.ts";
import { isFinished, isTerminating, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import type { Open } from "./client.ts";
import { hasWrite, lacksWrite, readServer } from "./read-server.ts";
import type { Memory, Optime, Seen, Server } from "./snapshot.ts";
import type { MongodbSpec } from "./spec.ts";

export async function observe(context: Context<MongodbSpec, Memory>, open: Open): Promise<Seen> {
  const group = await readGroup(context, context.spec.members.selector);
  const read = async ({ metadata }: Pod): Promise<Server> => readServer(await open(context, metadata.name));
  const [live, leaving, claims, nodeFacts] = await Promise.all([
    askAll(context, group.pods, read),
    askTerminating(context, group.pods, read),
    readClaims(context, isClaimOf(group)),
    readNodes(context, group.pods),
  ]);
  const servers = { ...live, ...leaving };
  const { inHistory, lacksCommit } = await searchOplog(context, servers, open);
  return { group, servers, inHistory, lacksCommit, claims, nodeFacts };
}

/** A terminating server still votes, and may be the primary until its preStop hook ends. Its silence is no news. */
async function askTerminating(
  context: Context,
  pods: Pod[],
  read: (pod: Pod) => Promise<Server>,
): Promise<Seen["servers"]> {
  const asking = pods
    .filter((pod) => isTerminating(pod) && !isFinished(pod))
    .map(async (pod) => [pod.metadata.name, await probe(context, () => read(pod))] as const);
  return Object.fromEntries((await Promise.all(asking)).filter(([, { kind }]) => kind === "answered"));
}

/** Looks in the primary's oplog for each REMOVED member's last write, and in a new primary's for the remembered one. */
async function searchOplog(
  context: Context<MongodbSpec, Memory>,
  answers: Seen["servers"],
  open: Open,
): Promise<Pick<Seen, "inHistory" | "lacksCommit">> {
  const servers = Object.entries(answers).map(([pod, answer]) => ({ pod, ...valueOf(answer) }));
  const primary = servers.find(({ state }) => state === "PRIMARY");
  if (!primary) return { inHistory: {} };
  const search = (ask: typeof hasWrite, write: Optime): Promise<boolean | undefined> =>
    orUnknown(open(context, primary.pod).then((client) => ask(client, write)));
  const asking = servers.map(async ({ pod, state, optime }) => {
    const found = state === "REMOVED" && optime ? await search(hasWrite, optime) : undefined;
    return found === undefined ? [] : [[pod, found] as const];
  });
  const { commit } = context.memory;
  const [found, lacksCommit] = await Promise.all([
    Promise.all(asking),
    commit && commit.primary !== primary.process ? search(lacksWrite, commit.optime) : undefined,
  ]);
  return { inHistory: Object.fromEntries(found.flat()), lacksCommit };
}

function isClaimOf({ pods, statefulSets }: Group): (claim: Metadata) => boolean {
  const [mounted, stems] = [pods.flatMap(claimsMountedBy), statefulSets.flatMap(claimStemsOf)];
  return ({ name }) => mounted.includes(name) || stems.includes(withoutOrdinal(name) ?? "");
}
