import { elapsed, seconds } from "../../../base/duration.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { formatAddress } from "./addresses.ts";
import { toSentinel } from "./steps.ts";
import { isForeign, type View, type Watcher } from "./view.ts";

// Sentinels of two clusters that share a password and a group name become peers through one reused IP. From then
// on, a new master in either cluster is announced to both, and overwrites the other's data.

/** A sentinel that was reset hears from the other cluster's again within two seconds, if they still know it. */
const quietMs = seconds(10);

/** A peer that has just died still looks alive for a moment, so there must also be too many of them. */
function unknownPeersOf(view: View, { group }: Watcher): string[] {
  const live = group.peers.filter(({ health }) => health === "up");
  const unknown = live.filter((peer) => view.sentinelAt(peer) === undefined);
  return live.length >= view.sentinels.desired ? unknown.map(formatAddress) : [];
}

/** Whether a change of master could reach another cluster. */
export function mayReachStrangers(view: View): boolean {
  const { foreignSeenAt } = view.memory;
  return (
    view.seen.foreignIps.length > 0 ||
    (foreignSeenAt !== undefined && elapsed(foreignSeenAt, view.now) < quietMs) ||
    view.watchers.some((watcher) => unknownPeersOf(view, watcher).length > 0)
  );
}

/** When a foreign pod was last seen, to within half of the quiet time. */
export function foreignSeenAt({ memory, seen, now }: View): string | undefined {
  const age = memory.foreignSeenAt === undefined ? Infinity : elapsed(memory.foreignSeenAt, now);
  if (seen.foreignIps.length > 0 && age >= quietMs / 2) return now;
  return age < quietMs ? memory.foreignSeenAt : undefined;
}

/** All at once, because a sentinel that still knew the strangers would introduce them to the others again. */
export function separate(view: View): Repair[] {
  const inContact = view.watchers.filter(({ group }) =>
    [...group.peers, ...group.replicas].some((contact) => isForeign(view, contact)),
  );
  const actions = inContact.map((watcher): Command => {
    return { verb: "reset", ...toSentinel(watcher, "It is in contact with a pod of another cluster.") };
  });
  return actions.length > 0 ? [{ id: "separate", process: view.seen.foreignIps.join(" "), actions }] : [];
}

const howToSeparate =
  "Give each cluster its own password or group name, or run SENTINEL RESET on all sentinels of both within a second.";

export const sharedSentinels: Finding = finding(
  "SentinelsShared",
  `Not changing the master: the sentinels know servers outside this cluster, and a new master would overwrite those too. ${howToSeparate}`,
);

export function strangerFindings(view: View): Finding[] {
  const { foreignIps } = view.seen;
  if (foreignIps.length > 0) {
    const message = `This cluster is in contact with ${foreignIps.join(", ")}, which Kubernetes has given to a pod outside it. Two clusters can merge this way and overwrite each other's data. ${howToSeparate}`;
    return [finding("ForeignMember", message)];
  }
  const peers = [...new Set(view.watchers.flatMap((watcher) => unknownPeersOf(view, watcher)))].toSorted();
  const message = `The sentinels have live peers at ${peers.join(", ")}, where no pod of this cluster runs. Reknit changes no master meanwhile. If they are another cluster's: ${howToSeparate}`;
  return peers.length > 0 ? [finding("UnknownSentinels", message)] : [];
}
