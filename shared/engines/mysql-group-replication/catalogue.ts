import {
  type Actions,
  critical,
  criticalIfItLasts,
  defineFindings,
  info,
  warning,
} from "../../engine-kit/catalogue.ts";
import type { Command } from "./commands.ts";

const healsByItself = "Nothing in heal mode. In approve mode, approve the plan.";
const restoreOrChoose = "Restore the volumes or a backup, or name the pod to start from in keepDataOf.";
const replaceData = "Save what you need from it. Then approve the clone, or give it an empty volume.";

export const finding = defineFindings({
  SeveralGroupNames: criticalIfItLasts(
    "The selected pods have different group names, so Reknit changes nothing.",
    "Narrow the selector to one group, or correct group_replication_group_name.",
  ),
  SplitSuspected: warning("Two sets of members each seem to be a group.", "Nothing. Reknit looks again."),
  SplitBrain: critical(
    "Two groups have each had a majority, so their rows may differ even where their GTIDs agree.",
    "Name a pod of the side to keep in keepDataOf, and approve the plan that follows.",
  ),
  GroupHung: criticalIfItLasts(
    "The group agrees on nothing. Its members must stop, so that it can start again.",
    "If Reknit asks for approval, try a write first, since the group may only be idle.",
  ),
  WritesHang: criticalIfItLasts(
    "No member is missing, but commits wait, a global read lock is held, or the group's heartbeat has stopped.",
    "Check the network, and look on every member for a full disk, a global read lock or a blocked applier.",
  ),
  NoWritableMember: criticalIfItLasts(
    "The group has its majority, but no primary answers and takes writes.",
    "Find out who set the setting that the message names. Then approve the plan that switches it off.",
  ),
  DiskFull: criticalIfItLasts(
    "A member has no space for its tables or its logs, so its writes fail or wait.",
    "Enlarge its volume, or purge binary logs that every member has applied.",
  ),
  MemberNotApplying: warning(
    "A member is ONLINE but does not keep up, because of a global read lock, a stopped applier or a long backlog.",
    "If this outlasts a backup or a burst of writes, remove the cause that the message names.",
  ),
  SwitchingOver: criticalIfItLasts(
    "The group is changing its primary or its mode, and no member can join until it has.",
    "If it lasts, end the old primary's open transactions, or run STOP GROUP_REPLICATION on a new one that lags.",
  ),
  RoleLabelWrong: warning("The pods' role labels do not show which one is the primary.", healsByItself),
  ExpulsionPending: criticalIfItLasts(
    "The group has yet to expel a member that it cannot reach. Writes may wait until it has.",
    "If this outlasts group_replication_member_expel_timeout and a write hangs, restart every member.",
  ),
  ViewStale: criticalIfItLasts(
    "A member's view shows a majority with members that have left, so writes hang.",
    "If this lasts, restart that member. Reknit then starts the group again.",
  ),
  QuorumLost: warning("The group has lost its majority, which Reknit can safely restore.", healsByItself),
  QuorumBlocked: critical(
    "The group has lost its majority, and another member is unseen or holds writes that the survivors lack. While a member is unseen or still certifying, this pages only if it lasts.",
    "Bring the unseen members back. Approve the plan only if they are stopped, and their writes may be left out.",
  ),
  Partitioned: criticalIfItLasts(
    "The members run and cannot reach each other, so no side has a majority.",
    "Mend the network between them.",
  ),
  NoGroup: criticalIfItLasts("No member is in a group, and one can safely start it.", healsByItself),
  BootstrapBlocked: criticalIfItLasts(
    "No group is started, because an unseen member may be in one or hold its last writes, or a member that was kept out may have joined unseen.",
    "Bring every member back, or name the pod to start from in keepDataOf.",
  ),
  DataLost: critical(
    "No group is started, because most volumes or some committed transactions are lost. While the StatefulSets cannot be listed, this pages only if it lasts.",
    restoreOrChoose,
  ),
  NoCompleteMember: critical(
    "No group is started, because no member can supply every transaction. While a member does not answer, this pages only if it lasts.",
    "Compare the members' data, and name the pod to start from in keepDataOf.",
  ),
  NotBlank: critical(
    "The servers have never been a group, and some already hold data.",
    "Name the pod whose data the group should have in keepDataOf.",
  ),
  HistoryUnknown: critical(
    "Every server is blank, but nothing shows that this is a first install. The data may have been lost.",
    restoreOrChoose,
  ),
  EarlierCommandPending: warning(
    "A bootstrap or a forced quorum that was sent to another member may still arrive.",
    "Nothing. Reknit waits 30 seconds for it.",
  ),
  MemberOutsideGroup: warning("A member is OFFLINE or in ERROR, and must rejoin the group.", healsByItself),
  NameNotResolving: warning(
    "A member is outside the group because a member's name did not resolve.",
    "If this lasts, check that the governing Service exists and has publishNotReadyAddresses.",
  ),
  JoinFailing: criticalIfItLasts(
    "A member is not online after more than one attempt to join. Reknit keeps trying.",
    "If this lasts, read its error log.",
  ),
  MemberRecovering: warning("A member has joined, and is catching up.", "Wait."),
  RecoveryFailing: criticalIfItLasts(
    "A member has joined, and cannot fetch what it missed.",
    "Check the account of its group_replication_recovery channel.",
  ),
  MemberBusy: warning(
    "A member is running a slow command, such as a START or a clone. While no group has a majority, this pages if it lasts.",
    "Wait. If this lasts, read its error log.",
  ),
  MemberCutOff: warning(
    "A member is cut off from the majority, and has yet to leave its old view of the group.",
    "If this lasts, check the network, or run STOP GROUP_REPLICATION on it.",
  ),
  MemberDiverged: critical(
    "A member's data differs from the group's, so it must stay out. If Reknit cannot tell yet whether it does, this pages only if it lasts.",
    replaceData,
  ),
  MemberNotBlank: critical("A member has tables but no GTIDs, so they are not the group's.", replaceData),
  ApplierFailed: critical(
    "A member left the group because it could not apply a transaction.",
    "Mend the row and start Group Replication yourself, or approve the clone.",
  ),
  MemberNotConfigured: criticalIfItLasts(
    "A server is not set up for Group Replication, so Reknit leaves it alone.",
    "Load the plugin, and set group_replication_group_name and group_replication_local_address.",
  ),
  MemberWritable: warning(
    "A member outside the group accepts writes. A single one would lock it out.",
    "Put super_read_only=ON in its configuration.",
  ),
  OfflineModeOn: warning("A member has rejoined, and the plugin left offline_mode on.", healsByItself),
  BootstrapModeOn: criticalIfItLasts(
    "A member has bootstrap mode on, so its next START would make a second group.",
    "Set group_replication_bootstrap_group to OFF, in its configuration too.",
  ),
  ForcedMembersSet: warning("A member's next START would fail on a forced membership.", healsByItself),
  LeftToMysqlShell: warning(
    "A member of an InnoDB Cluster needs a clone or a recovery account. This is critical if its own data must be replaced.",
    "Let the operator add it, or use MySQL Shell's removeInstance and addInstance.",
  ),
  InClusterSet: criticalIfItLasts(
    "The group is part of an InnoDB ClusterSet, whose other clusters Reknit cannot see, so it offers no plan.",
    "Check the ClusterSet's status() in MySQL Shell, and repair the cluster from there.",
  ),
  StatefulSetsUnknown: warning(
    "The StatefulSets could not be listed, so a member that has no pod may go unnoticed.",
    "If this lasts, check Reknit's permissions and the API server.",
  ),
  KeepDataOfUnknown: warning("keepDataOf names no member.", "Name one of the group's pods."),
  KeepDataOfSet: info("The group is whole, and keepDataOf could still shape a later plan.", "Remove it."),
});

export const actions: Actions<Command> = {
  join: {
    meaning: "START GROUP_REPLICATION, with the online members as seeds.",
    summary: ({ target }) => `rejoin ${target.name} to the group`,
  },
  stop: {
    meaning: "STOP GROUP_REPLICATION. The member leaves its group, and keeps its data.",
    summary: ({ target }) => `stop Group Replication on ${target.name}`,
  },
  switchover: {
    meaning: "Waits for the member to catch up, and then calls group_replication_set_as_primary.",
    summary: ({ target, from }) => `move the primary from ${from.pod} to ${target.name}`,
  },
  disconnect: {
    meaning: "Switches offline_mode on and off again, which ends every session but those of administrators.",
    summary: ({ target }) => `disconnect the clients of ${target.name}`,
  },
  bootstrap: {
    meaning: "START GROUP_REPLICATION in bootstrap mode, which makes a group of one for the others to join.",
    summary: ({ target }) => `start the group from ${target.name}`,
  },
  "force-quorum": {
    meaning: "Sets group_replication_force_members, so that the survivors alone are the group.",
    summary: ({ target }) => `force a quorum of the survivors on ${target.name}`,
  },
  clone: {
    meaning: "CLONE INSTANCE. It erases the member's data, copies another's, and restarts the server.",
    summary: ({ target, donor }) => `replace the data of ${target.name} with a clone of ${donor.pod}`,
  },
  "make-read-only": {
    meaning: "Sets super_read_only on a member that is outside the group.",
    summary: ({ target }) => `make ${target.name} read-only`,
  },
  "make-writable": {
    meaning: "Sets super_read_only, read_only and transaction_read_only to OFF on a primary.",
    summary: ({ target }) => `make ${target.name} writable`,
  },
  "end-offline-mode": {
    meaning: "Sets offline_mode to OFF, so that clients can connect again.",
    summary: ({ target }) => `switch off offline mode on ${target.name}`,
  },
  "end-bootstrap-mode": {
    meaning: "Sets group_replication_bootstrap_group to OFF.",
    summary: ({ target }) => `switch off bootstrap mode on ${target.name}`,
  },
  "clear-forced-members": {
    meaning: "Empties group_replication_force_members.",
    summary: ({ target }) => `clear the forced membership on ${target.name}`,
  },
};
