import { remember } from "../../../engine-kit/actions.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import type { Repair } from "../../../model/plan.ts";
import type { CommandOf } from "../commands.ts";
import { agentPortOf, isSameProcess } from "../container.ts";
import type { OceanbaseSnapshot } from "../snapshot.ts";
import type { Endpoint } from "../values.ts";
import { aimAt, firstOfEachZone, isPlaced, type Placed, type Server } from "./servers.ts";

/** The least that the agent runs a server on, for a container that states no size. */
const smallest = { cpu: 2, memoryGiB: 10 };

export function needsStart(server: Server, { memory }: OceanbaseSnapshot): boolean {
  const asked = memory.started?.some((process) => isSameProcess(process, server.process));
  return valueOf(server.agent)?.started === false && !valueOf(server.sql) && !asked;
}

/** Where a starting server looks for the root service while no server can say. */
export function likelyRootServers(servers: Server[], { spec }: OceanbaseSnapshot): Endpoint[] {
  return firstOfEachZone(servers.filter(isPlaced)).map(({ host }) => ({ host, port: spec.rpcPort }));
}

/** One repair for all, since each `remember` replaces the whole memory. A repeated start does nothing. */
export function startServers(
  servers: Server[],
  rootServers: Endpoint[],
  snapshot: OceanbaseSnapshot,
): Repair[] {
  const idle = servers.filter(isPlaced).filter((server) => needsStart(server, snapshot));
  if (idle.length === 0) return [];
  const { cluster, memory } = snapshot;
  const earlier = memory.started?.filter((past) =>
    servers.some(({ process }) => isSameProcess(past, process)),
  );
  const started = [...(earlier ?? []), ...idle.map(({ process }) => process)];
  const actions = [
    ...idle.map((server) => start(server, rootServers, snapshot)),
    remember(cluster, { ...memory, started }, "Record which servers were started."),
  ];
  return [{ id: "start", actions }];
}

function start(
  server: Placed,
  rootServers: Endpoint[],
  { cluster, spec }: OceanbaseSnapshot,
): CommandOf<"start"> {
  const { clusterName, clusterId, parameters } = spec.agent;
  return {
    verb: "start",
    ...aimAt(server),
    reason: "Its agent runs, but has started no server.",
    agentPort: agentPortOf(server.pod, spec) ?? 0,
    clusterName: clusterName ?? cluster.name.replaceAll(".", "-").slice(0, 128),
    clusterId,
    zone: server.zone,
    rootServers,
    cpu: server.settings.cpu ?? smallest.cpu,
    memoryGiB: server.settings.memoryGiB ?? smallest.memoryGiB,
    parameters,
  };
}
