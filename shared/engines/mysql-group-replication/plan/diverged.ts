import type { Command } from "../commands.ts";
import { formatGtids } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Fork } from "../snapshot.ts";
import { busy } from "./busy.ts";
import { type LiveGroup, onlineIn } from "./groups.ts";
import type { Member } from "./roster.ts";
import {
  abridge,
  critical,
  criticalIfItLasts,
  isChangingSides,
  merge,
  on,
  type Situation,
  type Step,
  stop,
  witness,
} from "./situation.ts";
import { offerToKeep } from "./split.ts";

/** A member whose data differs from the group's stays out until that data is replaced, or is chosen. */
export function tendDiverged(member: Member, fork: Fork, situation: Situation, group?: LiveGroup): Step {
  // One that was unseen when the group went on without it may yet turn out to hold nothing more.
  const raise = fork.cause === "left-behind" && (!fork.extra || fork.unproven) ? criticalIfItLasts : critical;
  const found = { findings: [raise("MemberDiverged", describe(member, fork), member)] };
  if (member.activity) return merge(found, busy(member));
  if (situation.spec.keepDataOf === member.pod) return merge(found, offerToKeep(member.pod, situation));
  if (isInGroup(member)) return merge(found, takeOut(member, fork));
  return merge(found, group ? offerClone(member, group, situation) : {});
}

function describe({ pod, cloneError }: Member, { cause, extra, unproven }: Fork): string {
  if (unproven && extra)
    return `The group was started again without pod ${pod} while Reknit was not looking, so Reknit cannot tell whether it has that pod's last transactions (${abridge(extra)}). If you know that it was started from the most complete member, run START GROUP_REPLICATION on ${pod}. If not, save what you need from it, then replace its data with a clone or an empty volume.`;
  const evidence =
    cause === "split" || !extra
      ? "was not on the side that was kept, so its rows may differ whatever its GTIDs say"
      : `holds transactions that the group never committed (${abridge(extra)})`;
  const failed = cloneError ? ` Its last clone failed: ${cloneError}.` : "";
  return `Pod ${pod} ${evidence}. It must stay out of the group. Save what you need from it, then replace its data with a clone or an empty volume.${failed}`;
}

function takeOut(member: Member, { cause }: Fork): Step {
  const id = `take-out/${member.pod}`;
  const actions = [stop(member, "Its data differs from the group's.")];
  // The choice of a side has been approved already.
  if (cause === "split") return { repairs: [{ id, actions, resumes: true }] };
  return { repairs: [{ id, actions, risk: `${member.pod} stops serving its clients.` }] };
}

export function offerClone(member: Member, group: LiveGroup, situation: Situation): Step {
  const { pod, state, holds } = member;
  if (isChangingSides(situation)) return {};
  if (situation.members.some(({ shellManaged }) => shellManaged)) {
    const message = `Reknit does not clone ${pod}, because the group is an InnoDB Cluster. Use MySQL Shell: removeInstance, then addInstance with recoveryMethod "clone".`;
    return { findings: [critical("LeftToMysqlShell", message, member)] };
  }
  // The applier's error is the evidence, and it outlasts a STOP.
  if (state === "ERROR")
    return {
      repairs: [
        {
          id: `stop/${pod}`,
          actions: [stop(member, "It cannot be mended while in ERROR.")],
          process: member.process,
        },
      ],
    };

  const online = onlineIn(group);
  const donor = online.find(({ primary }) => !primary) ?? online[0];
  if (!donor) return {};
  const clone: Command = {
    verb: "clone",
    ...on(member, `Replace its data with a copy of ${donor.pod}'s.`),
    donor: { ...witness(donor, false), endpoint: donor.endpoint },
    replaces: formatGtids(holds),
  };
  const risk = `All data on ${pod} is erased, and whatever only it holds is lost.`;
  return { repairs: [{ id: `clone/${pod}`, actions: [clone], risk }] };
}
