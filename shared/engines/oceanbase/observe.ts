import { valueOf } from "../../engine-kit/answer.ts";
import type { Group } from "../../engine-kit/group.ts";
import { isNewlyMade } from "../../engine-kit/newly-made.ts";
import { readNodes, readNodeReadiness } from "../../engine-kit/nodes.ts";
import { probe } from "../../engine-kit/probe.ts";
import { readClaims, readGroup } from "../../engine-kit/read-group.ts";
import type { DialSql } from "../../engine-kit/sql/client.ts";
import { claimsMountedBy, templatesOf } from "../../kubernetes/declared.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { isFinished, isRunning, isTerminating, wantedPodNames } from "../../kubernetes/pod-state.ts";
import { matches } from "../../model/selector.ts";
import { agentOf, type Http } from "./agent.ts";
import { agentPortOf } from "./container.ts";
import { askServer, sessionWith } from "./session.ts";
import { readSettings } from "./settings.ts";
import type { Probed, OceanbaseContext, Seen } from "./snapshot.ts";
import { readTenants } from "./tenants.ts";

/** How Reknit talks to a pod: SQL to its server, and HTTP to its agent. Tests pass models of both. */
export interface Clients {
  dialSql: DialSql;
  http: Http;
}

export async function observe(clients: Clients, context: OceanbaseContext): Promise<Seen> {
  const { spec, memory } = context;
  const [group, settingsOf] = await Promise.all([
    readGroup(context, spec.servers.selector),
    readSettings(context),
  ]);
  const used = claimNamesOf(group);
  const own = await readClaims(
    context,
    ({ name, labels }) => used.has(name) || matches(spec.servers.selector, labels),
  );
  const readingNodes = readNodes(context, group.pods, [memory.attempt?.node]);
  const entries = await Promise.all(
    group.pods.map(async (pod): Promise<[string, Probed]> => [
      pod.metadata.name,
      { settings: settingsOf(pod), ...(isRunning(pod) && (await ask(clients, context, pod))) },
    ]),
  );
  const looks = Object.fromEntries(entries);
  const [member] = entries.find(([, { sql }]) => valueOf(sql)?.kind === "member") ?? [];
  // These views wait for every server. They get their own session, so that no repair waits behind them.
  const tenants = member
    ? await probe(context, () => sessionWith(clients.dialSql, context, member, "tenants").then(readTenants))
    : undefined;
  const terminatingClaims = own?.filter(({ deletionTimestamp }) => deletionTimestamp).map(({ name }) => name);
  const newlyMade = memory.formed || memory.seenNew ? undefined : own && isNewlyMade(group, own);
  const nodes = mayHaveVanished(group, looks, context) ? await readNodeReadiness(context) : undefined;
  return { group, looks, tenants, terminatingClaims, newlyMade, nodes, nodeFacts: await readingNodes };
}

async function ask(clients: Clients, context: OceanbaseContext, pod: Pod): Promise<Omit<Probed, "settings">> {
  const { name } = pod.metadata;
  const port = agentPortOf(pod, context.spec);
  const [sql, agent] = await Promise.all([
    probe(context, () => askServer(clients.dialSql, context, name)),
    port === undefined ? undefined : probe(context, () => agentOf(clients.http, context, name, port).view()),
  ]);
  return { sql, agent };
}

/** The claims that the pods mount, and those that a StatefulSet's missing pod would. */
function claimNamesOf({ pods, statefulSets }: Group): Set<string> {
  const templated = statefulSets.flatMap((set) =>
    templatesOf(set).flatMap((template) => wantedPodNames(set).map((pod) => `${template}-${pod}`)),
  );
  return new Set([...pods.flatMap(claimsMountedBy), ...templated]);
}

/** Whether the plan may need proof that a process has ended: a bootstrap's pod is gone, or a server is inactive. */
function mayHaveVanished({ pods }: Group, looks: Seen["looks"], { memory }: OceanbaseContext): boolean {
  const sentTo = memory.attempt?.sentTo.uid;
  const there = (pod: Pod): boolean => pod.metadata.uid === sentTo && !isFinished(pod) && !isTerminating(pod);
  if (sentTo !== undefined && !pods.some(there)) return true;
  return Object.values(looks)
    .map(({ sql }) => valueOf(sql))
    .some((view) => view?.kind === "member" && view.roster.some(({ state }) => state === "inactive"));
}
