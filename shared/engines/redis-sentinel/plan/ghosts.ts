import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import type { Contact } from "../snapshot.ts";
import { formatAddress } from "./addresses.ts";
import { majorityIsPresent, sentinelCanFailOver } from "./election.ts";
import { masterOf, toSentinel } from "./steps.ts";
import { isForeign, linkedReplicas, type Redis, type View, type Watcher, watchersOf } from "./view.ts";

/** Entries that lead to no pod of this cluster. Sentinel never drops one by itself. */
function strangersOf(view: View, { group }: Watcher): Contact[] {
  return [
    ...group.peers.filter((peer) => view.sentinelAt(peer) === undefined),
    ...group.replicas.filter((replica) => view.redisAt(replica) === undefined),
  ];
}

function ghostsOf(view: View, watcher: Watcher): string[] {
  return strangersOf(view, watcher)
    .filter(({ health }) => health === "down")
    .map(formatAddress)
    .toSorted();
}

/** Whether an entry is dead or dying, so that another look will find something to do. */
export function isHaunted(view: View): boolean {
  return view.watchers.some((watcher) =>
    strangersOf(view, watcher).some((contact) => contact.health !== "up" && !isForeign(view, contact)),
  );
}

export function ghostFindings(view: View): Finding[] {
  const ghosts = [...new Set(view.watchers.flatMap((watcher) => ghostsOf(view, watcher)))].toSorted();
  if (ghosts.length === 0) return [];
  const message = `The sentinels still list ${ghosts.join(", ")}, where no pod of this cluster runs. A dead sentinel counts against the majority, and another cluster's pod may get a dead IP. They are reset one at a time, while all agree on a live master.`;
  return [finding("GhostMembers", message)];
}

/** Whether it is in contact with the master, and has found every replica and every other sentinel. */
function isSettled(view: View, watcher: Watcher, master: Redis): boolean {
  const { group } = watcher;
  const replicas = group.replicas.map(view.redisAt);
  const peers = group.peers.filter(({ health }) => health === "up").map(view.sentinelAt);
  return (
    group.master.health === "up" &&
    linkedReplicas(view, master).every(({ name }) => replicas.includes(name)) &&
    view.sentinels.known.every(({ name }) => name === watcher.name || peers.includes(name))
  );
}

/** RESET makes a sentinel forget its replicas for up to ten seconds, so only one is ever in that state. */
export function resetOneSentinel(view: View, master: Redis): Repair[] {
  const agreeing = watchersOf(view, master);
  const allSettled =
    majorityIsPresent(view) &&
    view.sentinels.unknown.length + view.redis.unknown.length === 0 &&
    // With a sentinel missing there is none to spare, unless the ghosts already block a failover.
    (agreeing.length >= view.sentinels.desired || !sentinelCanFailOver(view)) &&
    agreeing.length === view.sentinels.known.length &&
    agreeing.every((watcher) => isSettled(view, watcher, master));
  const haunted = agreeing.find((watcher) => ghostsOf(view, watcher).length > 0);
  if (!allSettled || !haunted) return [];

  const ghosts = ghostsOf(view, haunted).join(", ");
  const reason = `It still lists ${ghosts}, where no pod of this cluster runs.`;
  const reset: Command = { verb: "reset", ...toSentinel(haunted, reason), master: masterOf(view, master) };
  // New ghosts are a new fault, not an undone repair.
  return [{ id: `reset/${haunted.name}`, process: `${haunted.runId} ${ghosts}`, actions: [reset] }];
}
