import { minutes } from "../../base/duration.ts";
import { listNames } from "../../base/list-names.ts";
import {
  type Actions,
  criticalIfItLasts,
  defineFindings,
  info,
  warning,
} from "../../engine-kit/catalogue.ts";
import type { Command } from "./commands.ts";
import { describeSlots } from "./slots.ts";

const waitOrApprove = "Reknit repairs this. If its plan waits for approval, read the plan and approve it.";

export const finding = defineFindings({
  // Why Reknit changes nothing.
  NotInClusterMode: criticalIfItLasts(
    "A selected pod's server runs without cluster-enabled.",
    "Narrow the selector, or set cluster-enabled to yes. For a master with sentinels, use spec.redisSentinel.",
  ),
  SeveralClusters: criticalIfItLasts(
    "The selected pods belong to more than one Redis cluster.",
    "Narrow the selector to one cluster. To introduce them would merge them, and discard one side's keys.",
  ),
  WaitingToForm: criticalIfItLasts(
    "Every server that answers is blank, and some pods are missing or a chart is about to form the cluster.",
    "Find out why the missing pods do not start, and check spec.redisCluster.shards.",
    minutes(5),
  ),

  // Slots that nobody serves.
  NotFormed: info("The servers are blank, or are being made into a cluster.", waitOrApprove),
  ShardDown: criticalIfItLasts(
    "A shard's master does not answer, and no replica can safely replace it.",
    "Bring the master's pod or node back. If there is a plan, read its risk before you approve it.",
  ),
  MasterDead: warning("A shard's master has ended, and a replica can take its place.", waitOrApprove),
  MasterCameBackEmpty: criticalIfItLasts(
    "A master has restarted empty or stale, and would overwrite its replica.",
    "Reknit promotes the replica. If that replica's pod is down, copy its volume before it starts.",
  ),
  SlotsLost: criticalIfItLasts(
    "Some slots have no owner, or every copy of their shard is gone.",
    "Approve the plan that gives them to an empty master, and then restore their keys from a backup.",
  ),
  ClusterDown: criticalIfItLasts(
    "A master refuses writes, because it believes that slots or most masters are missing.",
    "Check that the pods can reach each other on the bus port, which is usually 16379.",
  ),
  WritesRefused: criticalIfItLasts(
    "The master refuses writes, because of maxmemory, a disk error, min-replicas-to-write, protected mode or a pause.",
    "Free its memory or its disk, or bring its replicas back. The message says which.",
  ),

  // What is amiss around the masters.
  OutOfTouch: criticalIfItLasts(
    "Servers that answer Reknit do not know each other's addresses, or do not hear from each other.",
    "Reknit introduces them. If this lasts, check that the pods can reach each other on the bus port.",
  ),
  OwnAddressStale: criticalIfItLasts(
    "A server tells clients to find it at its last pod's address. For a replica, this stays a warning.",
    "Reknit has its peers show it the new one. To prevent this, set cluster-announce-ip to the pod's IP.",
  ),
  ReplicaNotSyncing: criticalIfItLasts(
    "A replica is not in sync with its master.",
    "If this lasts, read the replica's log, and check its masterauth.",
    minutes(15),
  ),
  ReplicaMissing: warning("A shard lacks a replica, and an empty server can become one.", waitOrApprove),
  ServerUnused: info(
    "A server holds no slots and follows no master, and no shard lacks a replica.",
    "Move slots to it with redis-cli --cluster rebalance, or scale down. Reknit does not reshard.",
  ),
  KeysOutsideCluster: criticalIfItLasts(
    "A server holds keys or slots but belongs to no shard, as when it has lost its nodes.conf.",
    "Copy what you need from it. Reknit offers to empty it only while every slot is served. Keep nodes.conf on the data's volume.",
  ),
  DeadIdListed: info("The cluster still lists the id of a server that is gone.", waitOrApprove),
  ServerNotSelected: warning(
    "The cluster has a live server that is none of the selected pods.",
    "Widen spec.redisCluster.nodes.selector to every pod of the cluster.",
  ),
  SlotOpen: info(
    "A slot is being moved to another master.",
    "Nothing. Reknit steps in if no key moves for a minute.",
  ),
  MigrationStalled: criticalIfItLasts(
    "A slot's move has stopped half way, so commands on several of its keys can fail.",
    waitOrApprove,
  ),
});

export const actions: Actions<Command> = {
  meet: {
    meaning: "Tells a server the present addresses of its peers, with CLUSTER MEET.",
    summary: ({ target, peers }) => `introduce ${target.name} to ${listNames(peers.map(({ pod }) => pod))}`,
  },
  replicate: {
    meaning: "Makes an empty server a replica, with CLUSTER REPLICATE.",
    summary: ({ target, master }) => `make ${target.name} a replica of ${master.pod}`,
  },
  relink: {
    meaning:
      "Sends a replica CLUSTER REPLICATE for the master that it has, so that it dials only the address that the cluster lists for it.",
    summary: ({ target }) => `stop ${target.name} dialling its master's old address`,
  },
  promote: {
    meaning:
      "Makes a replica its shard's master, with CLUSTER FAILOVER FORCE, or with TAKEOVER where there is no time or majority for a vote.",
    summary: ({ target, how }) => `promote ${target.name} to master (${how})`,
  },
  switchover: {
    meaning:
      "Holds a master's writes until its replica has them all, and swaps their roles, with CLUSTER FAILOVER.",
    summary: ({ target, master }) => `move the master from ${master.pod} to ${target.name}`,
  },
  forget: {
    meaning: "Removes the id of a server that is gone, with CLUSTER FORGET.",
    summary: ({ target, id }) => `make ${target.name} forget the id ${id.slice(0, 8)}`,
  },
  assign: {
    meaning: "Gives slots that have no owner to a master, with CLUSTER ADDSLOTS.",
    summary: ({ target, slots }) => `give the slots ${describeSlots(slots)} to ${target.name}`,
  },
  reset: {
    meaning:
      "Deletes a server's keys and its id, with FLUSHALL and CLUSTER RESET HARD, so that it can join as a replica.",
    summary: ({ target }) => `delete every key on ${target.name}, and give it a new id`,
  },
  "finish-migration": {
    meaning: "Moves an open slot's remaining keys with MIGRATE, and then its ownership with CLUSTER SETSLOT.",
    summary: ({ target, slot, to }) => `finish moving slot ${slot} from ${target.name} to ${to.pod}`,
  },
  "name-owner": {
    meaning:
      "Tells a master that imports a slot who has owned it since a failover, with CLUSTER SETSLOT NODE.",
    summary: ({ target, slot, owner }) => `tell ${target.name} that ${owner.pod} owns slot ${slot}`,
  },
  "undo-migration": {
    meaning: "Leaves an open slot with its owner, with CLUSTER SETSLOT STABLE.",
    summary: ({ target, slot }) => `close slot ${slot} on ${target.name}`,
  },
};
