// The findings and the members' lines in the status. Nothing here decides a repair.

import { elapsed, minutes } from "../../../base/duration.ts";
import { unreachableFinding, valueOf } from "../../../engine-kit/answer.ts";
import { commonFinding } from "../../../engine-kit/findings.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import { describePod, isLive, isRunning } from "../../../kubernetes/pod-state.ts";
import type { Finding, Member } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import { formatAddress, hostSchema } from "../commands.ts";
import { serverStatusOf } from "../container.ts";
import type { Attempt, Memory, OceanbaseSnapshot, Row } from "../snapshot.ts";
import { wordSchema } from "../spec.ts";
import { needsStart } from "./repairs.ts";
import {
  isServing,
  rowOf,
  rowsWithoutPod,
  says,
  type Server,
  type ServerList,
  wantedCount,
} from "./servers.ts";

const slowStartMs = minutes(10);

// The states in which the cluster does not serve.

export function split(a: ServerList, b: ServerList): Finding {
  const message = `Pods ${a.from.name} and ${b.from.name} list no server in common, so they belong to two clusters. Reknit changes neither. Narrow the selector to one of them.`;
  return finding("TwoClusters", message);
}

export function quorumLost(rows: Row[]): Finding {
  const silent = rows
    .filter(({ state }) => state === "inactive")
    .map(({ zone, host }) => `${host} in ${zone}`);
  const message = `No majority of zones has an active server (inactive: ${silent.join(", ") || "none"}). Reknit adds and deletes no server. Bring those back with their volumes and addresses.`;
  return finding("QuorumLost", message);
}

export function formedButBlank(servers: Server[], memory: Memory): Finding {
  const message =
    `The cluster was formed before, and now no server shows its tables. Servers that hold data can look like this too, so Reknit neither bootstraps nor empties them.${lostAddresses(servers, memory)} ` +
    "Look in observer.log, or restore the volumes. To start afresh on empty volumes, delete this StatefulCluster and create it again.";
  return finding("FormedClusterBlank", message);
}

export function unavailable(servers: Server[], memory: Memory): Finding {
  const message = `No server answers for the cluster.${lostAddresses(servers, memory)} Reknit starts servers, and changes nothing else until one does.`;
  return finding("ClusterUnavailable", message);
}

function lostAddresses(servers: Server[], { formed = [] }: Memory): string {
  const lost = formed.filter((past) => !servers.some(({ host }) => host === past.host));
  if (lost.length === 0) return "";
  const named = lost.map(({ zone, host }) => `${host} (${zone})`).join(", ");
  return ` No pod has the address ${named} any more, and a quorum needs most zones at their old addresses.`;
}

export function bootstrapping({ sentTo, until }: Attempt): Finding {
  const message = `A BOOTSTRAP for pod ${sentTo.pod} is on record and may be running. Reknit sends no other before ${until}, unless that pod's container ends. Its observer.log shows the progress.`;
  return finding("BootstrapRunning", message);
}

export function halfFormed(): Finding {
  const message =
    "A server has system tables but no baseline schema: someone else's bootstrap is running, or one failed midway. Reknit sends none. If observer.log shows a failure, give every server new volumes.";
  return finding("BootstrapUnfinished", message);
}

export function notEmpty(refusal: string): Finding {
  const message =
    `The servers show no tables, but refused BOOTSTRAP because one holds data (${refusal}): an earlier cluster's, or that of a bootstrap that failed midway. ` +
    "Reknit empties nothing, and tries again only once a pod is replaced. Look in observer.log. If the data can go, give every server new volumes.";
  return finding("ServersNotEmpty", message);
}

export function notFormed({ attempt }: Memory): Finding {
  const last = attempt?.refusal ? ` The last BOOTSTRAP was refused (${attempt.refusal.message}).` : "";
  const message = `No server answers for a cluster. Reknit bootstraps one when every server answers and is blank.${last}`;
  return finding("NotFormed", message);
}

export function noPasswordYet({ spec, memory }: OceanbaseSnapshot): Finding[] {
  if (!memory.seenNew || !spec.servers.credentials) return [];
  const message =
    "A new server knows only root with no password, which Reknit does not try while the spec names a Secret. For Reknit to bootstrap the cluster, leave credentials out until it has.";
  return [finding("NotFormed", message)];
}

/** Where the pods differ from the cluster's own list of servers. */
export function serverListFindings(servers: Server[], rows: Row[]): Finding[] {
  return [
    ...servers.filter(({ pod }) => isLive(pod)).flatMap((server) => listingFinding(server, rows) ?? []),
    ...rowsWithoutPod(servers, rows).map(withoutPod),
  ];
}

function listingFinding(server: Server, rows: Row[]): Finding | undefined {
  const view = valueOf(server.sql);
  if (!view || view.kind === "starting") return undefined;
  const row = rowOf(server, rows);
  if (!row) return unlisted(server, rows);
  if (view.kind !== "member" && row.state !== "starting") {
    const text = `shows no system tables, at an address that the cluster lists (${formatAddress(row)}). It may be recovering. If it lost its volumes, delete the pod: Reknit replaces an empty server that has a new address.`;
    return about(server, "ServerBlankAtListedAddress", text);
  }
  if (row.state === "stopped") {
    const text = `was stopped by someone, and Reknit leaves it so. To undo that: ALTER SYSTEM START SERVER '${formatAddress(row)}'.`;
    return about(server, "ServerStopped", text);
  }
  if (row.state !== "serving") {
    const text = `is listed as ${row.state}. Reknit waits for it. If this lasts, look in observer.log.`;
    return about(server, "ServerNotServing", text);
  }
  const unmarked = valueOf(server.agent)?.ready === false;
  return unmarked
    ? about(server, "PodNotMarkedReady", "serves, but its agent still reports it unready.")
    : undefined;
}

function unlisted(server: Server, rows: Row[]): Finding {
  const { host, zone } = server;
  if (!says(server, "blank")) {
    const text = `holds a cluster's tables, but its address ${host} is not in the list of servers. Reknit neither adds nor empties it. Give it its old address back, or new volumes.`;
    return about(server, "ServerAddressUnlisted", text);
  }
  if (zone !== undefined && !rows.some((row) => row.zone === zone)) {
    const text =
      "is in a zone that the cluster does not have. Run ALTER SYSTEM ADD ZONE, or correct the pod's zone.";
    return about(server, "ZoneNotInCluster", text);
  }
  const text = `shows no system tables, and the cluster does not list its address ${host}. It can be added if it is empty. If the cluster refuses it, it kept data from an old address: give it that address back, or new volumes.`;
  return about(server, "ServerNotAdded", text);
}

function withoutPod(row: Row): Finding {
  const name = formatAddress(row);
  const target = { kind: "OceanBaseServer", name };
  if (row.state === "deleting") {
    const message = `Server ${name} of zone ${row.zone} is being deleted. If this lasts, check that the zone has room for its units.`;
    return finding("ServerBeingDeleted", message, { target });
  }
  const message = `Server ${name} of zone ${row.zone} has no pod. Reknit deletes it once it is inactive and a replacement serves. To shrink the zone instead: ALTER SYSTEM DELETE SERVER '${name}'.`;
  return finding("ServerWithoutPod", message, { target });
}

/** What is wrong with the pods, claims, agents and ports. */
export function podFindings(servers: Server[], snapshot: OceanbaseSnapshot): Finding[] {
  return [
    ...missingPods(servers, snapshot),
    ...(snapshot.seen.terminatingClaims?.map(claimTerminating) ?? claimsUnknown(servers)),
    ...servers.flatMap((server) => [...misplaced(server), ...notAnswering(server, snapshot)]),
  ];
}

function missingPods(servers: Server[], snapshot: OceanbaseSnapshot): Finding[] {
  const wanted = wantedCount(snapshot);
  if (servers.length >= Math.max(1, wanted)) return [];
  const oneByOne = snapshot.seen.group.statefulSets.find(
    ({ spec }) => spec.podManagementPolicy !== "Parallel",
  );
  const advice = oneByOne
    ? `StatefulSet ${oneByOne.metadata.name} waits for each pod to be ready before it makes the next: give it podManagementPolicy Parallel.`
    : "Check whatever makes the pods, and the selector and serverCount in the spec.";
  const count =
    wanted === 0 ? "No server pod is wanted." : `${servers.length} of ${wanted} server pods exist.`;
  return [finding("PodsMissing", `${count} ${advice}`)];
}

function claimsUnknown(servers: Server[]): Finding[] {
  if (!servers.some((server) => says(server, "blank"))) return [];
  const message =
    "Reknit cannot list the claims, so it neither bootstraps nor adds a blank server: its claim may be being deleted. If this lasts, check its permissions.";
  return [finding("ClaimsUnknown", message)];
}

function claimTerminating(name: string): Finding {
  const message = `Claim ${name} is being deleted. Reknit waits, and builds nothing on it. If this lasts, check its finalizers and the pod that mounts it.`;
  return finding("ClaimTerminating", message, { target: { kind: "PersistentVolumeClaim", name } });
}

function misplaced(server: Server): Finding[] {
  const { pod, zone, host } = server;
  if (!isLive(pod)) return [];
  if (!wordSchema.safeParse(zone).success) {
    const fault =
      zone === undefined ? "names no zone" : "has a zone that is not just letters, digits, - and _";
    const text = `${fault}, so Reknit neither starts nor adds it. Label it, and name the label in zoneLabel.`;
    return [about(server, "ZoneUnknown", text)];
  }
  if (host === undefined || hostSchema.safeParse(host).success) return [];
  const text = "has no IPv4 address, so Reknit neither starts nor adds it. Make IPv4 the pods' first family.";
  return [about(server, "AddressUnusable", text)];
}

function notAnswering(server: Server, snapshot: OceanbaseSnapshot): Finding[] {
  const { name, pod, sql, agent } = server;
  if (!isRunning(pod)) {
    const message = `Pod ${name} is ${describePod(pod)}${pod.status.podIP ? "" : " and has no IP yet"}. Reknit waits for it. If this lasts, see its events.`;
    return [commonFinding("MemberNotRunning", message, aboutPod(name))];
  }
  const refused = sql?.kind === "unreachable" && sql.cause === "refused";
  const findings = (refused ? [agent] : [agent, sql]).flatMap((answer) =>
    answer?.kind === "unreachable" ? [unreachableFinding(name, answer)] : [],
  );
  if (needsStart(server, snapshot)) {
    const text =
      "has an agent, which has started no server. Reknit starts it once it knows where its peers are.";
    return [...findings, about(server, "ServerNotStarted", text)];
  }
  if (says(server, "starting"))
    return [...findings, starting(server, "says that it is starting or stopping", snapshot)];
  return refused ? [...findings, starting(server, "refuses SQL connections", snapshot)] : findings;
}

function starting(server: Server, evidence: string, { spec, now }: OceanbaseSnapshot): Finding {
  const since = serverStatusOf(server.pod, spec)?.state.running?.startedAt ?? "";
  // A missing time, or Go's zero time in the year 1, is unknown and not long ago.
  if (Date.parse(since) > 0 && elapsed(since, now) > slowStartMs) {
    const text = `${evidence}, though its container has run for over 10 minutes. Reknit deletes nothing to retry. Look in observer.log for the cause, such as too little memory or disk.`;
    return about(server, "ServerNotUp", text);
  }
  const text = `${evidence}. Reknit waits for it. If this lasts, look in observer.log.`;
  return about(server, "ServerStarting", text);
}

function about({ name }: Server, code: Parameters<typeof finding>[0], text: string): Finding {
  return finding(code, `Pod ${name} ${text}`, aboutPod(name));
}

export function statusOf(server: Server, rows: Row[]): Member {
  const { name, pod, sql, zone } = server;
  const row = rowOf(server, rows);
  const condition = isRunning(pod) ? (row?.state ?? valueOf(sql)?.kind) : describePod(pod);
  const note = [row?.zone ?? zone, condition].filter(Boolean).join(", ");
  const member = { name, role: row?.rootService ? "root service" : "observer", note };
  if (!isRunning(pod)) return { ...member, health: "down" };
  if (isServing(server, rows)) return { ...member, health: "ok" };
  return { ...member, health: valueOf(sql) ? "degraded" : "unknown" };
}
