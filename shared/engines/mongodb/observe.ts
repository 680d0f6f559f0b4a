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
import type { Memory, Seen, Server } from "./snapshot.ts";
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
  const [inHistory, lacksCommit] = await Promise.all([
    compareHistories(context, servers, open),
    lookForCommit(context, servers, open),
  ]);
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

async function compareHistories(
  context: Context<MongodbSpec>,
  answers: Seen["servers"],
  open: Open,
): Promise<Seen["inHistory"]> {
  const servers = serversIn(answers);
  const primary = servers.find(({ state }) => state === "PRIMARY");
  const asking = servers.map(async ({ pod, state, optime }) => {
    if (!primary || state !== "REMOVED" || !optime) return [];
    const found = await orUnknown(open(context, primary.pod).then((client) => hasWrite(client, optime)));
    return found === undefined ? [] : [[pod, found] as const];
  });
  return Object.fromEntries((await Promise.all(asking)).flat());
}

async function lookForCommit(
  context: Context<MongodbSpec, Memory>,
  answers: Seen["servers"],
  open: Open,
): Promise<Seen["lacksCommit"]> {
  const { commit } = context.memory;
  const primary = serversIn(answers).find(({ state }) => state === "PRIMARY");
  if (!commit || !primary || primary.process === commit.primary) return undefined;
  return orUnknown(open(context, primary.pod).then((client) => lacksWrite(client, commit.optime)));
}

function serversIn(answers: Seen["servers"]): ({ pod: string } & Partial<Server>)[] {
  return Object.entries(answers).map(([pod, answer]) => ({ pod, ...valueOf(answer) }));
}

function isClaimOf({ pods, statefulSets }: Group): (claim: Metadata) => boolean {
  const [mounted, stems] = [pods.flatMap(claimsMountedBy), statefulSets.flatMap(claimStemsOf)];
  return ({ name }) => mounted.includes(name) || stems.includes(withoutOrdinal(name) ?? "");
}
