import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Finding } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { formatGtids, subtract } from "../gtid-set.ts";
import { hasTablesWithoutGtids } from "../server.ts";
import { addressesOf, attempt, command, pastAttempts, shellRisk, witnessesFor } from "./attempts.ts";
import { abridge, describeUnseen, namesOf, onlyIfItLasts, quoteLog, soon } from "./explain.ts";
import { countIntact, unseenAmong, wasFormed } from "./groups.ts";
import {
  aheadOf,
  forkOf,
  heldBy,
  lackedBy,
  type Member,
  outsiders,
  podsOf,
  type Situation,
  supersets,
} from "./members.ts";

/** A reason not to bootstrap, and what it costs if a person does so anyway. */
interface Blocker {
  finding: Finding;
  risk: string;
}

const override =
  "To start from one member regardless, name it in spec.mysqlGroupReplication.keepDataOf, and approve the plan.";

/** After this many failures, an equally complete member is tried. Each change of member costs half a minute. */
const triesEach = 8;

/** No member that answers is in a group. Forming a blank group is the same as restarting one that holds nothing. */
export function startGroup(situation: Situation): PlanPart {
  const { best, blockers } = chooseStart(situation);
  if (best && blockers.length === 0) {
    const message = wasFormed(situation)
      ? `No member is in a group. All answer, and ${best.pod} holds every transaction, so the group can start from it.`
      : `Every member answers and is blank, so a group can be formed on ${best.pod}.`;
    const findings = [finding("NoGroup", message + quoteLog(best))];
    return merge({ findings }, bootstrap(best, [], situation));
  }
  const findings = blockers.map((blocker) => blocker.finding);
  const lookAgainMs = situation.absent.length > 0 || situation.seen.statefulSetsUnknown ? soon : undefined;
  const chosen = outsiders(situation).find(
    ({ pod, settings }) => pod === situation.spec.keepDataOf && settings,
  );
  return merge({ findings, lookAgainMs }, chosen ? bootstrap(chosen, blockers, situation) : {});
}

/** Which member a group would start from, and what speaks against starting it. */
export function chooseStart(situation: Situation): { best?: Member; blockers: Blocker[] } {
  const { members, memory } = situation;
  const trusted = members.filter((member) => !forkOf(situation, member));
  const hasForeignTables = (member: Member): boolean =>
    hasTablesWithoutGtids(member) &&
    memory.formed?.members.every(({ uuid }) => uuid !== member.uuid) === true;
  const failedRounds = (member: Member): number =>
    Math.floor(pastAttempts(situation, bootstrapId(member), member).count / triesEach);
  // Among equals, the one that an earlier command may still reach.
  const wasSent = ({ pod }: Member): number => Number(pod === memory.intent?.pod);
  const [best] = supersets(trusted)
    .filter((member) => member.settings && !member.applierError && !hasForeignTables(member))
    .toSorted((a, b) => failedRounds(a) - failedRounds(b) || wasSent(b) - wasSent(a));
  const history = wasFormed(situation)
    ? dataLost(trusted, situation)
    : (notBlank(trusted) ?? historyUnknown(situation));
  const incomplete = best ? joinedUnseen(best, situation) : noneComplete(trusted, situation);
  const blockers = [unseen(situation), history, incomplete];
  return { best, blockers: blockers.filter((blocker) => blocker !== undefined) };
}

function bootstrapId({ pod }: Member): string {
  return `bootstrap/${pod}`;
}

function bootstrap(lead: Member, blockers: Blocker[], situation: Situation): PlanPart {
  if (lead.state === "ERROR") {
    // A repair of its own, because whoever approves it has not read the bootstrap.
    const stop = command("stop", lead, "A member in ERROR must stop before it can start.");
    return attempt(situation, { id: `stop/${lead.pod}`, member: lead, commands: [stop] });
  }

  const isNamed = blockers.length > 0;
  const reason = isNamed
    ? "It is named in keepDataOf."
    : "No group exists, and no member holds more than it does.";
  const start: Command = {
    ...command("bootstrap", lead, reason),
    // These stay as its seeds, and with only itself it could never rejoin unaided.
    seeds: addressesOf(situation.members),
    witnesses: witnessesFor(lead, situation),
    ...(isNamed && hasTablesWithoutGtids(lead) && { purges: `${lead.uuid}:1` }),
  };
  const risks = [
    ...blockers.map(({ risk }) => risk),
    shellRisk(situation, "rebootClusterFromCompleteOutage"),
  ];
  return attempt(situation, { id: bootstrapId(lead), member: lead, commands: [start], risks });
}

function unseen(situation: Situation): Blocker | undefined {
  const { members: last, shutOut = [] } = situation.memory.formed ?? {};
  // A member that died with its node holds nothing more if the group had gone on without it, and it cannot have
  // rejoined. Otherwise it may have gone on alone, after the others left.
  const allAnswer = last !== undefined && countIntact(last, situation) === last.length;
  const missing = unseenAmong(last ?? [], situation).filter(
    ({ pod, ended }) => !(ended && allAnswer && shutOut.includes(pod)),
  );
  if (situation.seen.statefulSetsUnknown)
    missing.push(
      ...withoutPod(situation).map((pod) => ({ pod, why: "the StatefulSets could not be listed" })),
    );
  if (missing.length === 0) return undefined;
  if (missing.every(({ ended }) => ended)) {
    const message = `Not starting a group, because its last writes may be only on ${describeUnseen(missing)}. Healing resumes when those volumes are back in a pod. ${override}`;
    const risk = `Writes that are only on ${namesOf(missing)} are left out.`;
    return { finding: finding("BootstrapBlocked", message), risk };
  }
  const start = `Not starting a group, because Reknit cannot see ${describeUnseen(missing)}, which may be in one or hold its last writes. Healing resumes when every member answers.`;
  const message = [start, ...orderedStartup(situation), override].join(" ");
  const risk = `If any of ${namesOf(missing)} still runs, there may be two groups. Writes that only they hold are left out.`;
  return { finding: finding("BootstrapBlocked", message), risk };
}

/** A member that Reknit keeps out can join by itself, and outlast the others. GTIDs do not tell that from an older group's commits. */
function joinedUnseen(best: Member, situation: Situation): Blocker | undefined {
  const ahead = aheadOf(best, situation).filter((member) => forkOf(situation, member));
  if (ahead.length === 0) return undefined;
  const lacking = abridge(formatGtids(subtract(heldBy(ahead), best.holds)));
  const message = `Not starting a group, because its last writes may be only on ${namesOf(ahead)} (${lacking}), which may have joined it unseen. Compare the rows with those of ${best.pod}. ${override}`;
  const risk = `Writes that are only on ${namesOf(ahead)} are left out.`;
  return { finding: finding("BootstrapBlocked", message), risk };
}

/** The members that only a StatefulSet would show, apart from those of the last group. */
function withoutPod({ memory: { formed }, members, absent }: Situation): string[] {
  if (!formed) return ["members that have no pod"];
  return (formed.outside ?? []).filter((name) => !podsOf([...members, ...absent]).includes(name));
}

function orderedStartup({ seen: { group } }: Situation): string[] {
  return group.statefulSets
    .filter(({ spec }) => spec.podManagementPolicy !== "Parallel" && group.pods.length < spec.replicas)
    .map(
      ({ metadata }) =>
        `StatefulSet ${metadata.name} starts a pod only when the one before is Ready: if readiness needs a group, recreate it with podManagementPolicy: Parallel.`,
    );
}

/** A commit reaches a majority. So while half of the last group's volumes remain, one of them has it. */
function dataLost(trusted: Member[], situation: Situation): Blocker | undefined {
  const { memory, members, absent } = situation;
  // Of a group that Reknit never saw, today's pods are all that is known.
  const formed = memory.formed ?? { members, written: true };
  const intact = trusted.filter(
    ({ uuid, holds }) =>
      formed.members.some((peer) => peer.uuid === uuid) && (holds.size > 0 || !formed.written),
  );
  if ((intact.length + absent.length) * 2 >= formed.members.length) return wentBack(trusted, situation);
  const empty = trusted.filter((member) => !intact.includes(member));
  const message = `Not starting a group, because most of its last members have lost their data, and the latest writes may be gone. Empty or out of date: ${namesOf(empty)}. Restore their volumes or a backup. ${override}`;
  const risk = "The group starts without the writes that were on the lost volumes.";
  return { finding: lossFinding(message, situation), risk };
}

/** A member with no pod goes uncounted while the StatefulSets cannot be listed. */
function lossFinding(message: string, { seen }: Situation): Finding {
  return finding("DataLost", message, seen.statefulSetsUnknown ? onlyIfItLasts : {});
}

/** A volume that was restored from a snapshot looks intact, and has lost transactions all the same. */
function wentBack(trusted: Member[], situation: Situation): Blocker | undefined {
  const lacking = formatGtids(lackedBy(trusted, situation));
  if (lacking === "" || situation.absent.length > 0) return undefined;
  const message = `Not starting a group, because it would lack transactions that were committed (${abridge(lacking)}). Restore a later backup, or the volumes that had them. ${override}`;
  return { finding: lossFinding(message, situation), risk: "The group starts without those transactions." };
}

function notBlank(trusted: Member[]): Blocker | undefined {
  const used = trusted.filter(({ holds, hasTables }) => holds.size > 0 || hasTables);
  if (used.length === 0) return undefined;
  const message = `Not forming a group, because these servers have never been one, and there is data on ${namesOf(used)}. ${override}`;
  return { finding: finding("NotBlank", message), risk: "The other members' own data is left out." };
}

function historyUnknown({ memory, absent, seen }: Situation): Blocker | undefined {
  // Until all is seen, the group is held back for that, and the proof may yet come.
  if (memory.firstInstall || absent.length > 0 || seen.statefulSetsUnknown) return undefined;
  const message = `Not forming a group. Every server is blank, but each has restarted since its StatefulSet was made, and Reknit has no record of that time. If the cluster was ever used, restore its volumes or a backup. ${override}`;
  const risk = "An empty group takes the place of whatever these servers held before.";
  return { finding: finding("HistoryUnknown", message), risk };
}

function noneComplete(trusted: Member[], { absent }: Situation): Blocker {
  const faults = trusted.map((member) => {
    const { pod, holds, applierError } = member;
    if (applierError) return `${pod} cannot apply a transaction (${applierError})`;
    const lacking = formatGtids(subtract(heldBy(trusted), holds));
    if (lacking) return `${pod} lacks ${abridge(lacking)}`;
    return hasTablesWithoutGtids(member)
      ? `${pod} has tables but no GTIDs`
      : `${pod} is not set up for a group`;
  });
  const message = `Not starting a group, because no member can supply every transaction: ${faults.join("; ") || "all have diverged"}. ${override}`;
  const risk = "Transactions that only the other members hold are left out.";
  // A member that has yet to answer may hold them all.
  return { finding: finding("NoCompleteMember", message, absent.length > 0 ? onlyIfItLasts : {}), risk };
}
