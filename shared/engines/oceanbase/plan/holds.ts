import { type Finding, mayPass } from "../../../model/plan.ts";
import type { Attempt, Memory, OceanbaseSnapshot, Row } from "../snapshot.ts";
import type { Witness } from "./classify.ts";
import type { Server } from "./servers.ts";

// Why Reknit holds back, for each state in which it does. Some may pass: a restart looks the same for a while,
// and so does a bootstrap that goes on to succeed.

const critical = (code: string, message: string): Finding => ({ code, severity: "critical", message });

export function split([a, b]: [Witness, Witness]): Finding {
  return critical(
    "TwoClusters",
    `Pods ${a.server.name} and ${b.server.name} list no server in common, so they belong to two clusters. Reknit changes neither. Narrow the selector to one of them.`,
  );
}

export function quorumLost(roster: Row[]): Finding {
  const silent = roster
    .filter(({ state }) => state === "inactive")
    .map(({ zone, host }) => `${host} in ${zone}`);
  return mayPass(
    "QuorumLost",
    `No majority of zones has an active server (inactive: ${silent.join(", ") || "none"}). Reknit adds and deletes no server. Bring those back with their volumes and addresses.`,
  );
}

export function formedButBlank(servers: Server[], memory: Memory): Finding {
  return mayPass(
    "FormedClusterBlank",
    `The cluster was formed before, and now no server shows its tables. Servers that hold data can look like this too, so Reknit neither bootstraps nor empties them.${moved(servers, memory)} ` +
      "Look in observer.log, or restore the volumes. To start afresh on empty volumes, delete this StatefulCluster and create it again.",
  );
}

export function unavailable(servers: Server[], memory: Memory): Finding {
  return mayPass(
    "ClusterUnavailable",
    `No server answers for the cluster.${moved(servers, memory)} Reknit starts servers, and changes nothing else until one does.`,
  );
}

function moved(servers: Server[], { formed = [] }: Memory): string {
  const lost = formed.filter((past) => !servers.some(({ host }) => host === past.host));
  if (lost.length === 0) return "";
  const named = lost.map(({ zone, host }) => `${host} (${zone})`).join(", ");
  return ` No pod has the address ${named} any more, and a quorum needs most zones at their old addresses.`;
}

export function bootstrapping({ sentTo, until }: Attempt): Finding {
  return {
    code: "BootstrapRunning",
    severity: "info",
    message: `A BOOTSTRAP for pod ${sentTo.pod} is on record and may be running. Reknit sends no other before ${until}, unless that pod's container ends. Its observer.log shows the progress.`,
  };
}

export function halfFormed(): Finding {
  return mayPass(
    "BootstrapUnfinished",
    "A server has system tables but no baseline schema: someone else's bootstrap is running, or one failed midway. Reknit sends none. If observer.log shows a failure, give every server new volumes.",
  );
}

export function notEmpty(refusal: string): Finding {
  return mayPass(
    "ServersNotEmpty",
    `The servers show no tables, but refused BOOTSTRAP because one holds data (${refusal}): an earlier cluster's, or that of a bootstrap that failed midway. ` +
      "Reknit empties nothing, and tries again only once a pod is replaced. Look in observer.log. If the data can go, give every server new volumes.",
  );
}

export function notFormed({ attempt }: Memory): Finding {
  const last = attempt?.refusal ? ` The last BOOTSTRAP was refused (${attempt.refusal.message}).` : "";
  return {
    code: "NotFormed",
    severity: "warning",
    message: `No server answers for a cluster. Reknit bootstraps one when every server answers and is blank.${last}`,
  };
}

export function noPasswordYet({ spec, memory }: OceanbaseSnapshot): Finding[] {
  if (!memory.seenNew || !spec.servers.credentials) return [];
  const message =
    "A new server knows only root with no password, which Reknit does not try while the spec names a Secret. For Reknit to bootstrap the cluster, leave credentials out until it has.";
  return [{ code: "NotFormed", severity: "warning", message }];
}
