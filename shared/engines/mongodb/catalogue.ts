import { minutes } from "../../base/duration.ts";
import {
  type Actions,
  critical,
  criticalIfItLasts,
  defineFindings,
  warning,
} from "../../engine-kit/catalogue.ts";
import type { Command } from "./commands.ts";

export const finding = defineFindings({
  ShardedCluster: critical(
    "The pods are a router, a config server or a shard of a sharded cluster, which Reknit does not look after.",
    "Delete the StatefulCluster, or narrow its selector to a replica set that is not sharded.",
  ),
  NotAReplicaSet: criticalIfItLasts(
    "A server runs without --replSet, so it takes no part in a set.",
    "Start it with --replSet, or take its pod out of the selector.",
    minutes(15),
  ),
  TwoSets: critical(
    "The pods belong to sets that were initiated apart. Each takes writes that the other never gets.",
    "If they are meant to be apart, narrow the selector. Otherwise copy what you need from the side that is to go, and delete its claims and pods.",
  ),
  TwoPrimaries: criticalIfItLasts(
    "Two members of one set say that they are the primary. That passes within an election timeout, unless a configuration was forced.",
    "Compare rs.conf() on both. Copy what you need from the side that is to go, and delete its claims and pods.",
  ),
  NotInitiated: criticalIfItLasts(
    "Every server is blank, and there is no set yet.",
    "If Reknit does not initiate it, the message says why.",
  ),
  InitiationBlocked: criticalIfItLasts(
    "The servers that answer are blank, and another pod may hold the set's data.",
    "Bring that pod back. If the set is new, its pods must all start before any is a member, so use podManagementPolicy: Parallel.",
  ),
  NoUsers: criticalIfItLasts(
    "The set asks for a login and has no users, or Reknit's user may not read the configuration.",
    "Create the first user from a shell in the primary's pod, or give Reknit's user the role clusterAdmin.",
  ),
  NoPrimary: criticalIfItLasts(
    "The set has no primary, and needs no change of its configuration to elect one.",
    "Bring back the members that are down, and check that the members reach each other by their host names.",
  ),
  PrimaryUnseen: warning(
    "The members follow a primary that does not answer Reknit, or that is none of the selected pods.",
    "If this lasts, check that the selector matches every member's pod.",
  ),
  QuorumLost: criticalIfItLasts(
    "So many members were scaled away, or are on dead nodes, that the rest cannot elect a primary.",
    "Bring them back with their volumes, which loses nothing. If you cannot, approve the forced configuration.",
  ),
  MembersRemoved: criticalIfItLasts(
    "There is no primary, because members cannot find themselves in the configuration, as after a change of their Service or port.",
    "Bring the old names back, or approve the forced configuration. If the names are right, check that they resolve.",
  ),
  MemberMisnamed: criticalIfItLasts(
    "The configuration lists a member under a name that no longer leads to its pod.",
    "Approve the new name, or bring the old one back.",
    minutes(15),
  ),
  MemberNotListed: criticalIfItLasts(
    "A pod that the StatefulSet wants is not in the configuration.",
    "If Reknit does not add it, the message says why.",
    minutes(15),
  ),
  MemberScaledAway: criticalIfItLasts(
    "The configuration lists a pod that the StatefulSet no longer wants. Its vote counts against the majority.",
    "Reknit removes it once the rest are a majority without it. Bring back any of those that are down.",
    minutes(15),
  ),
  MemberDiverged: criticalIfItLasts(
    "A member that is outside the configuration has writes that the primary's oplog lacks. They are either not in the set, or too old to tell.",
    "Copy its volume if you may need them. Then approve the plan, which empties it.",
  ),
  MemberTooStale: criticalIfItLasts(
    "A member is further behind than any oplog reaches, so it cannot catch up.",
    "Approve the plan, or empty its data directory. A larger oplog (replSetResizeOplog) prevents this.",
  ),
  MemberSyncing: criticalIfItLasts(
    "A member is copying all of the data, and is no copy until it has finished.",
    "If this lasts, read initialSyncStatus in its rs.status().",
    minutes(720),
  ),
  MemberNotReplicating: criticalIfItLasts(
    "A listed member runs, and is no secondary or is out of the primary's reach.",
    "Read its log, and check that the members reach each other by their host names and share a key file.",
    minutes(5),
  ),
  MemberLagging: criticalIfItLasts(
    "A secondary is over a minute behind the primary.",
    "Check its disk, its CPU and its link to the primary, and that no fsyncLock holds it.",
    minutes(60),
  ),
  OutsideMemberDown: warning(
    "The configuration lists a member that is down and is none of the selected pods.",
    "Bring it back. If it is gone for good, approve its removal, or run rs.remove.",
  ),
  MajorityWritesHang: criticalIfItLasts(
    "There is a primary, and too few members keep up with it to acknowledge a majority write.",
    "Bring those members back. In a set with an arbiter, you can approve the plan that takes one's vote away meanwhile.",
  ),
  VoteWithheld: warning(
    "Reknit has left a member without its vote or its priority until it has caught up.",
    "Bring the member back. Reknit then restores both.",
  ),
  WritesLocked: criticalIfItLasts(
    "The primary is locked by fsyncLock, as a backup does, so every write waits.",
    "If no backup is running, run db.fsyncUnlock() there.",
  ),
  LeftToOperator: criticalIfItLasts(
    "The configuration needs a change, and an operator owns it.",
    "Read the operator's log. If it no longer manages the set, set spec.mongodb.configuredBy to reknit.",
    minutes(15),
  ),
});

export const actions: Actions<Command> = {
  initiate: {
    meaning: "Sends replSetInitiate to one blank server, with every member in the configuration.",
    summary: ({ target, setName, members }) =>
      `initiate the set ${setName} on ${target.name}, with ${members.length} members`,
  },
  "create-user": {
    meaning:
      "Creates the user in the spec's credentials, with the role root, in a set that Reknit has just initiated.",
    summary: ({ target }) => `create the set's first user on ${target.name}`,
  },
  "add-member": {
    meaning: "Sends replSetReconfig to the primary, with one member more.",
    summary: ({ target, host }) => `add ${target.name} to the set as ${host}`,
  },
  "remove-member": {
    meaning: "Sends replSetReconfig to the primary, with one member fewer.",
    summary: ({ target }) => `remove ${target.name} from the set`,
  },
  "rename-member": {
    meaning: "Sends replSetReconfig to the primary, with a new host for one member.",
    summary: ({ target, host }) => `list ${target.name} as ${host}`,
  },
  "set-vote": {
    meaning: "Sends replSetReconfig to the primary, with a new vote or priority for one member.",
    summary: ({ target, vote }) =>
      `give ${target.name} ${vote.votes > 0 ? "a" : "no"} vote and priority ${vote.priority}`,
  },
  "set-write-concern": {
    meaning: "Sends setDefaultRWConcern to the primary, with the write concern that was the default already.",
    summary: ({ w }) => `keep w: ${w} as the default write concern`,
  },
  "force-config": {
    meaning: "Sends replSetReconfig with force to a member of a set that has no primary.",
    summary: ({ target, members }) =>
      `force a configuration on ${target.name} that lists ${members.map(({ host }) => host).join(", ")}`,
  },
  switchover: {
    meaning:
      "Freezes the other secondaries for a few seconds, steps the primary down, and calls the target's election.",
    summary: ({ target, from }) => `move the primary from ${from.pod} to ${target.name}`,
  },
};
