import { groupBy } from "../../../base/group-by.ts";
import { targetOf } from "../../../engine-kit/actions.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import { desiredCount } from "../../../engine-kit/group.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isFinished, isLive, ordinalOf } from "../../../kubernetes/pod-state.ts";
import { type Command, hostSchema } from "../commands.ts";
import { processOf } from "../container.ts";
import type { Probed, OceanbaseSnapshot, Process, Row, SqlView } from "../snapshot.ts";
import { wordSchema } from "../spec.ts";

/** Bare pods appear one by one, and a cluster formed of the first two would lack a zone for good. */
const leastBarePods = 3;

/** A pod whose server may be running. That includes a terminating pod. */
export interface Server extends Probed {
  name: string;
  pod: Pod;
  process: Process;
  zone?: string;
  host?: string;
}

/** A live server whose zone and address are known, and safe to send. */
export type Placed = Server & { zone: string; host: string };

/** The cluster's own list of its servers, and the server that gave it. */
export interface ServerList {
  from: Server;
  rows: Row[];
}

export function serversOf(snapshot: OceanbaseSnapshot): Server[] {
  const { spec, seen } = snapshot;
  const clusterAnswers = Object.values(seen.looks).some(({ sql }) => valueOf(sql)?.kind === "member");
  return seen.group.pods
    .filter((pod) => !isFinished(pod))
    .map((pod): Server => {
      const { name } = pod.metadata;
      const probed = seen.looks[name] ?? { settings: {} };
      const host = probed.settings.host ?? (pod.status.podIP || undefined);
      const sql = clusterAnswers ? blankIfDenied(probed.sql) : probed.sql;
      const zone = zoneOf(pod, probed, snapshot);
      return { ...probed, sql, name, pod, process: processOf(pod, spec), zone, host };
    })
    .toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

/**
 * Every member takes the same logins. So a server that refuses the one that the cluster accepts has not
 * joined, and knows only root with no password. The cluster will not add it unless it is empty.
 */
function blankIfDenied(sql: Probed["sql"]): Probed["sql"] {
  const isDenied = sql?.kind === "unreachable" && sql.cause === "denied";
  return isDenied ? { kind: "answered", value: { kind: "blank" } } : sql;
}

function zoneOf(
  { metadata }: Pod,
  { settings }: Probed,
  { spec, seen }: OceanbaseSnapshot,
): string | undefined {
  const labels = new Map(Object.entries(metadata.labels));
  if (spec.zoneLabel !== undefined) return labels.get(spec.zoneLabel);
  const [set, ...others] = seen.group.statefulSets;
  const ordinal = ordinalOf(metadata.name);
  const numbered = others.length === 0 && set && metadata.name === `${set.metadata.name}-${ordinal}`;
  return labels.get("subset") ?? settings.zone ?? (numbered ? `zone${ordinal + 1}` : undefined);
}

export function isPlaced(server: Server): server is Placed {
  const { pod, zone, host } = server;
  return isLive(pod) && wordSchema.safeParse(zone).success && hostSchema.safeParse(host).success;
}

export function wantedCount({ spec, seen: { group } }: OceanbaseSnapshot): number {
  const bare = group.statefulSets.length + group.deployments.length === 0;
  return spec.serverCount ?? Math.max(desiredCount(group), bare ? leastBarePods : 0);
}

/** Every pod that should exist is live, with a zone and an address. */
export function allPresent(servers: Server[], snapshot: OceanbaseSnapshot): boolean {
  return servers.length >= Math.max(1, wantedCount(snapshot)) && servers.every(isPlaced);
}

export function says(server: Server, kind: SqlView["kind"]): boolean {
  return valueOf(server.sql)?.kind === kind;
}

export function rowOf({ host }: Server, rows: Row[]): Row | undefined {
  return rows.find((row) => row.host === host);
}

/** Both the server and the cluster must say that it serves. */
export function isServing(server: Server, rows: Row[]): boolean {
  return isLive(server.pod) && says(server, "member") && rowOf(server, rows)?.state === "serving";
}

/** Rows whose address no pod holds, not even a terminating one. */
export function rowsWithoutPod(servers: Server[], rows: Row[]): Row[] {
  return rows.filter((row) => !servers.some(({ host }) => host === row.host));
}

/** A stopped or starting server leads nothing, but it votes. */
export function votes({ state }: Row): boolean {
  return state !== "inactive" && state !== "deleting";
}

export function firstOfEachZone(servers: Server[]): Placed[] {
  return [...groupBy(servers.filter(isPlaced), ({ zone }) => zone).values()].map(([first]) => first);
}

/** A command's target, and the pods that must not have changed when it runs. */
export function targeting(server: Server, others: Server[] = []): Pick<Command, "target" | "pods"> {
  return {
    target: targetOf("Pod", server.pod),
    pods: [...new Set([server, ...others])].map(({ pod, process }) => ({
      ...process,
      ip: pod.status.podIP ?? "",
    })),
  };
}
