import { remember } from "../../../engine-kit/actions.ts";
import { formatGtids, subtract, union } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Fork, Memory } from "../snapshot.ts";
import { copyOf } from "./forks.ts";
import { groupCommitsOn, lackedBy } from "./losses.ts";
import { namesOf } from "./roster.ts";
import { critical, merge, type Situation, soon, type Step, stop, warning } from "./situation.ts";

/** Both sides number their writes under the same UUID, so no comparison of GTIDs can merge them. */
export function tendSplit({ sides, confirmed }: NonNullable<Memory["split"]>, situation: Situation): Step {
  const named = sides.map((side) => `[${side.join(", ")}]`).join(" and ");
  if (!confirmed) {
    const message = `${named} each seem to be a group of their own. Reknit is looking again to be sure.`;
    return { findings: [warning("SplitSuspected", message)], lookAgainMs: soon };
  }
  const message =
    `The group has split: ${named} could each take writes, so their rows may differ even where their GTIDs agree. Reknit joins nobody. ` +
    "Set spec.mysqlGroupReplication.keepDataOf to a pod of the side to keep, and approve the plan that follows.";
  const { keepDataOf } = situation.spec;
  const chosen = keepDataOf !== undefined && sides.flat().includes(keepDataOf);
  return merge(
    { findings: [critical("SplitBrain", message)] },
    chosen ? offerToKeep(keepDataOf, situation) : {},
  );
}

/** Declares one side's data right, and every other copy wrong. Each clone that follows has its own approval. */
export function offerToKeep(chosen: string, situation: Situation): Step {
  const { cluster, memory, members, absent } = situation;
  const kept = memory.split?.sides.find((side) => side.includes(chosen)) ?? [chosen];
  const copies = memory.split?.copies ?? [...members, ...absent].map(copyOf);
  const forks = copies
    .filter(({ pod }) => !kept.includes(pod))
    .map((copy): Fork => ({ ...copy, cause: "split", agreed: "" }));
  const winners = members.filter(({ pod }) => kept.includes(pod));
  if (winners.length === 0) return {};

  const committed = union(lackedBy(winners, situation), ...members.map(groupCommitsOn));
  const next: Memory = {
    formed: { members: winners.map(({ uuid, endpoint }) => ({ uuid, endpoint })), written: true },
    givenUp: formatGtids(subtract(committed, union(...winners.map(({ holds }) => holds)))) || undefined,
    forks,
  };
  const reason = `The data of ${kept.join(", ")} is kept.`;
  const stops = members.filter((member) => !kept.includes(member.pod) && isInGroup(member));
  const actions = [remember(cluster, next, reason), ...stops.map((member) => stop(member, reason))];
  const risk = `Only the data of ${kept.join(", ")} is kept. Writes that only ${namesOf(forks)} took will be lost, and each of those is stopped whenever it is found in a group.`;
  return { repairs: [{ id: `keep-data-of/${chosen}`, actions, risk }] };
}
