import { minutes } from "../../../base/duration.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import { isLive } from "../../../kubernetes/pod-state.ts";
import type { Finding } from "../../../model/plan.ts";
import type { Row } from "../snapshot.ts";
import { formatAddress } from "../values.ts";
import { rowOf, rowsWithoutPod } from "./membership.ts";
import { about, criticalIfItLasts } from "./pod-findings.ts";
import { says, type Server } from "./servers.ts";

/** Where the pods and the cluster's own list of servers disagree. */
export function rosterFindings(servers: Server[], roster: Row[]): Finding[] {
  return [
    ...servers.filter(({ pod }) => isLive(pod)).flatMap((server) => standing(server, roster) ?? []),
    ...rowsWithoutPod(servers, roster).map(withoutPod),
  ];
}

function standing(server: Server, roster: Row[]): Finding | undefined {
  const view = valueOf(server.sql);
  if (!view || view.kind === "starting") return undefined;
  const row = rowOf(server, roster);
  if (!row) return unlisted(server, roster);
  if (view.kind !== "member" && row.state !== "starting") {
    const text = `shows no system tables, at an address that the cluster lists (${formatAddress(row)}). It may be recovering. If it lost its volumes, delete the pod: Reknit replaces an empty server that has a new address.`;
    return { ...about(server, "ServerBlankAtListedAddress", "warning", text), criticalAfterMs: minutes(15) };
  }
  if (row.state === "stopped") {
    const text = `was stopped by someone, and Reknit leaves it so. To undo that: ALTER SYSTEM START SERVER '${formatAddress(row)}'.`;
    return about(server, "ServerStopped", "warning", text);
  }
  if (row.state !== "serving") {
    const text = `is listed as ${row.state}. Reknit waits for it. If this lasts, look in observer.log.`;
    return about(server, "ServerNotServing", "warning", text);
  }
  const unmarked = valueOf(server.agent)?.ready === false;
  return unmarked
    ? about(server, "PodNotMarkedReady", "warning", "serves, but its agent still reports it unready.")
    : undefined;
}

function unlisted(server: Server, roster: Row[]): Finding {
  const { host, zone } = server;
  if (!says(server, "blank")) {
    const text = `holds a cluster's tables, but its address ${host} is not in the list of servers. Reknit neither adds nor empties it. Give it its old address back, or new volumes.`;
    return criticalIfItLasts(about(server, "ServerAddressUnlisted", "warning", text));
  }
  if (zone !== undefined && !roster.some((row) => row.zone === zone)) {
    const text =
      "is in a zone that the cluster does not have. Run ALTER SYSTEM ADD ZONE, or correct the pod's zone.";
    return criticalIfItLasts(about(server, "ZoneNotInCluster", "warning", text));
  }
  const text = `shows no system tables, and the cluster does not list its address ${host}. It can be added if it is empty. If the cluster refuses it, it kept data from an old address: give it that address back, or new volumes.`;
  return about(server, "ServerNotAdded", "warning", text);
}

function withoutPod(row: Row): Finding {
  const name = formatAddress(row);
  const [code, text] =
    row.state === "deleting"
      ? ["ServerBeingDeleted", "is being deleted. If this lasts, check that the zone has room for its units."]
      : [
          "ServerWithoutPod",
          `has no pod. Reknit deletes it once it is inactive and a replacement serves. To shrink the zone instead: ALTER SYSTEM DELETE SERVER '${name}'.`,
        ];
  const message = `Server ${name} of zone ${row.zone} ${text}`;
  const target = { kind: "OceanBaseServer", name };
  // Moving a server's units can take hours. A replacement takes minutes, and Reknit deletes nothing if it has
  // never seen how many servers the zone should have.
  const criticalAfterMs = row.state === "deleting" ? undefined : minutes(15);
  return { code, severity: "warning", message, target, criticalAfterMs };
}
