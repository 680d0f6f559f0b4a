import { digest } from "../../../base/digest.ts";
import { listNames } from "../../../base/list-names.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import { nodesVouch } from "../../../engine-kit/group.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import { isLive } from "../../../kubernetes/pod-state.ts";
import type { Loss, Repair } from "../../../model/plan.ts";
import type { CommandOf } from "../commands.ts";
import { agentPortOf } from "../container.ts";
import type { Memory, OceanbaseSnapshot, Row } from "../snapshot.ts";
import type { Witness } from "./classify.ts";
import { aimAt, isPlaced, processKey, says, type Server } from "./servers.ts";

export function rowOf({ host }: Server, roster: Row[]): Row | undefined {
  return roster.find((row) => row.host === host);
}

/** The server and the cluster both say so. */
export function isServing(server: Server, roster: Row[]): boolean {
  return isLive(server.pod) && says(server, "member") && rowOf(server, roster)?.state === "serving";
}

/** Rows whose address no pod holds, not even a terminating one. */
export function rowsWithoutPod(servers: Server[], roster: Row[]): Row[] {
  return roster.filter((row) => !servers.some(({ host }) => host === row.host));
}

/** The record moves only while every row is served, so a replacement under way never makes a zone look bigger. */
export function recordFormed(servers: Server[], roster: Row[], memory: Memory): Memory {
  const whole = roster.every((row) =>
    servers.some((server) => server.host === row.host && isServing(server, roster)),
  );
  const current = roster.map(({ zone, host }) => ({ zone, host }));
  const formed = whole || !memory.formed?.length ? current : memory.formed;
  return { formed, listed: roster.map(({ host }) => host), started: memory.started };
}

/** Servers are replaced one at a time, so each look at one cluster shares an address with the look before. */
export function lossesIn(roster: Row[], { listed }: Memory): Loss[] | undefined {
  if (!listed?.length || roster.some(({ host }) => listed.includes(host))) return undefined;
  const message =
    `The cluster lists none of the servers that it had when Reknit last saw it (${listNames(listed)}), so it was bootstrapped again without their data. ` +
    "Unless they were replaced one by one in the meantime, restore from a backup.";
  return [{ id: `cluster/${digest(listed)}`, severity: "critical", message }];
}

export function markReady(servers: Server[], roster: Row[], { spec }: OceanbaseSnapshot): Repair[] {
  return servers
    .filter((server) => isServing(server, roster) && valueOf(server.agent)?.ready === false)
    .map((server) => {
      const command: CommandOf<"mark-ready"> = {
        verb: "mark-ready",
        ...aimAt(server),
        reason: "The cluster says that it serves.",
        agentPort: agentPortOf(server.pod, spec) ?? 0,
      };
      return { id: `mark-ready/${server.name}`, process: processKey(server), actions: [command] };
    });
}

export function addServers(servers: Server[], witness: Witness, { spec, seen }: OceanbaseSnapshot): Repair[] {
  const { roster } = witness;
  const mayLoseItsVolume = ({ pod }: Server): boolean =>
    claimsMountedBy(pod).some((claim) => seen.terminatingClaims?.includes(claim) ?? true);
  return servers
    .filter(isPlaced)
    .filter((server) => says(server, "blank") && !rowOf(server, roster) && !mayLoseItsVolume(server))
    .filter((server) => roster.some(({ zone }) => zone === server.zone))
    .map((server) => {
      const { name, zone, host } = server;
      const command: CommandOf<"add-server"> = {
        verb: "add-server",
        ...aimAt(server),
        reason: `It runs a blank server at ${host}, which zone ${zone} does not list.`,
        through: witness.server.name,
        server: { zone, host, port: spec.rpcPort },
      };
      return { id: `add-server/${name}`, process: processKey(server), actions: [command] };
    });
}

/** A server goes only once its zone is back to full strength without it. */
export function deleteReplaced(servers: Server[], witness: Witness, snapshot: OceanbaseSnapshot): Repair[] {
  const { roster } = witness;
  const { memory, seen } = snapshot;
  return rowsWithoutPod(servers, roster).flatMap(({ zone, host, port, state }) => {
    const inZone = servers.filter((server) => (rowOf(server, roster) ?? server).zone === zone);
    const strength = memory.formed?.filter((past) => past.zone === zone).length ?? 0;
    const restored =
      strength > 0 && inZone.length >= strength && inZone.every((server) => isServing(server, roster));
    const [successor] = inZone;
    if (state !== "inactive" || !restored || !successor) return [];

    const command: CommandOf<"delete-server"> = {
      verb: "delete-server",
      ...aimAt(successor, inZone),
      target: { kind: "OceanBaseServer", name: `${host}:${port}` },
      reason: `No pod has its address, and ${successor.name} serves zone ${zone} in its place.`,
      through: witness.server.name,
      server: { zone, host, port },
      successors: inZone.flatMap((server) => rowOf(server, roster) ?? []),
    };
    const risk = nodesVouch(seen.nodes)
      ? undefined
      : `A node is not Ready or cannot be read, so the server at ${host} may still run, with data that only it holds.`;
    return [{ id: `delete-server/${host}`, risk, actions: [command] }];
  });
}
