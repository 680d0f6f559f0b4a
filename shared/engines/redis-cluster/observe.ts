import { valueOf } from "../../engine-kit/answer.ts";
import { containerRuns } from "../../engine-kit/container.ts";
import type { Group } from "../../engine-kit/group.ts";
import { readNodeReadiness, readNodes } from "../../engine-kit/nodes.ts";
import { probe } from "../../engine-kit/probe.ts";
import { orUnknown, readClaims, readGroup } from "../../engine-kit/read-group.ts";
import { templatesOf } from "../../kubernetes/declared.ts";
import { ordinalOf, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import { parseOffsets } from "./replies.ts";
import type { ClusterContext, Servers } from "./servers.ts";
import type { Seen } from "./snapshot.ts";
import { portOf } from "./spec.ts";

export async function observe(context: ClusterContext, servers: Servers): Promise<Seen> {
  const { spec, memory } = context;
  const group = await readGroup(context, spec.nodes.selector);
  // A terminating pod's server goes on until its hook has ended, which leaves time for a switchover.
  const asking = group.pods
    .filter((pod) => pod.status.podIP && containerRuns(pod, portOf(spec)))
    .map(async ({ metadata: { name } }) => [name, await probe(context, () => servers.read(name))] as const);
  const formerNodes = Object.values(memory.servers).map(({ node }) => node);
  const [answers, nodeFacts] = await Promise.all([
    Promise.all(asking),
    readNodes(context, group.pods, formerNodes),
  ]);
  const seen = { group, servers: Object.fromEntries(answers), nodeFacts };

  const states = answers.flatMap(([pod, answer]) => {
    const state = valueOf(answer);
    return state ? [{ pod, ...state }] : [];
  });
  const present = new Set(states.map(({ self }) => self.id));
  const listed = [
    ...Object.keys(memory.servers),
    ...states.flatMap(({ peers }) => peers.map(({ id }) => id)),
  ];
  const missing = new Set(listed.filter((id) => !present.has(id)));
  const isBlank = states.every(({ self, peers }) =>
    [self, ...peers].every(({ slots }) => slots.length === 0),
  );
  if (states.length === 0 || (missing.size === 0 && !isBlank)) return seen;

  const isPlaced = [...missing].every((id) => memory.servers[id]?.node !== undefined);
  const [nodes, podsWithClaims, lastOffsets] = await Promise.all([
    isPlaced ? undefined : readNodeReadiness(context),
    readPodsWithClaims(context, group),
    readLastOffsets(servers, states, missing),
  ]);
  return { ...seen, nodes, podsWithClaims, lastOffsets };
}

/** A StatefulSet's claim is named `<template>-<pod>`. */
async function readPodsWithClaims(
  context: ClusterContext,
  { statefulSets }: Group,
): Promise<string[] | undefined> {
  const setOf = new Map(
    statefulSets.flatMap((set) =>
      templatesOf(set).map((template) => [`${template}-${set.metadata.name}`, set.metadata.name]),
    ),
  );
  const claims = await readClaims(context, ({ name }) => setOf.has(withoutOrdinal(name) ?? ""));
  return claims?.map(({ name }) => `${setOf.get(withoutOrdinal(name) ?? "")}-${ordinalOf(name)}`);
}

/** Each server tells its peers its offset every few seconds, so they can show that its replica fell behind before it died. */
async function readLastOffsets(
  servers: Servers,
  asked: { pod: string }[],
  ids: Set<string>,
): Promise<Record<string, number>> {
  const reads = asked.map(({ pod }) =>
    orUnknown(servers.send(pod, [["CLUSTER", "SHARDS"]]).then(([reply]) => parseOffsets(reply))),
  );
  const told = (await Promise.all(reads)).flatMap((offsets) => offsets ?? []).filter(([id]) => ids.has(id));
  return Object.fromEntries(told.toSorted(([, a], [, b]) => a - b));
}
