import type { Finding } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import { formatGtids, isSubset, subtract, union } from "../gtid-set.ts";
import { hasTablesWithoutGtids } from "../server.ts";
import { attempt, pastAttempts } from "./attempts.ts";
import { lackedBy } from "./losses.ts";
import { type Member, namesOf } from "./roster.ts";
import { wasFormed } from "./safeguards.ts";
import {
  abridge,
  addressesOf,
  critical,
  criticalIfItLasts,
  forkOf,
  merge,
  on,
  quoteLog,
  type Situation,
  soon,
  type Step,
  stop,
  witness,
} from "./situation.ts";
import { describeUnseen, leftBehindBy, shellRisk, supersets, unseenAmong } from "./unseen.ts";

/** A reason not to bootstrap, and what it costs if a person does so anyway. */
interface Doubt {
  finding: Finding;
  risk: string;
}

const override =
  "To start from one member regardless, name it in spec.mysqlGroupReplication.keepDataOf, and approve the plan.";

/** After this many failures, an equally complete member gets its turn. Each change of member costs half a minute. */
const triesEach = 8;

/** Whom a group would start from, and what speaks against it. */
export function prospects(situation: Situation): { trusted: Member[]; best?: Member; doubts: Doubt[] } {
  const { members, memory } = situation;
  const trusted = members.filter((member) => !forkOf(situation, member));
  const isStranger = (member: Member): boolean =>
    hasTablesWithoutGtids(member) &&
    memory.formed?.members.every(({ uuid }) => uuid !== member.uuid) === true;
  const turns = (member: Member): number =>
    Math.floor(pastAttempts(situation, bootstrapId(member), member).count / triesEach);
  // Among equals, the one that an earlier command may still reach.
  const wasSent = ({ pod }: Member): number => Number(pod === memory.intent?.pod);
  const [best] = supersets(trusted)
    .filter((member) => member.settings && !member.applierError && !isStranger(member))
    .toSorted((a, b) => turns(a) - turns(b) || wasSent(b) - wasSent(a));
  const history = wasFormed(situation)
    ? dataLost(trusted, situation)
    : (notBlank(trusted) ?? historyUnknown(situation));
  const doubts = [unseen(situation), history, best ? undefined : noneComplete(trusted, situation)].filter(
    (doubt) => doubt !== undefined,
  );
  return { trusted, best, doubts };
}

/** No member that answers is in a group. Forming a blank group is the same as restarting one that holds nothing. */
export function startGroup(situation: Situation): Step {
  const { trusted, best, doubts } = prospects(situation);
  if (best && doubts.length === 0) {
    const message = wasFormed(situation)
      ? `No member is in a group. All answer, and ${best.pod} holds every transaction, so the group can start from it.`
      : `Every member answers and is blank, so a group can be formed on ${best.pod}.`;
    return merge(
      { findings: [criticalIfItLasts("NoGroup", message + quoteLog(best))] },
      bootstrap(best, trusted, [], situation),
    );
  }
  const chosen = trusted.find(({ pod, settings }) => pod === situation.spec.keepDataOf && settings);
  return merge(
    {
      findings: doubts.map(({ finding }) => finding),
      lookAgainMs: situation.absent.length > 0 ? soon : undefined,
    },
    chosen ? bootstrap(chosen, trusted, doubts, situation) : {},
  );
}

function bootstrapId({ pod }: Member): string {
  return `bootstrap/${pod}`;
}

function bootstrap(lead: Member, trusted: Member[], doubts: Doubt[], situation: Situation): Step {
  // A repair of its own, because whoever approves it has not read the bootstrap.
  if (lead.state === "ERROR")
    return attempt(situation, {
      id: `stop/${lead.pod}`,
      member: lead,
      commands: [stop(lead, "A member in ERROR must stop before it can start.")],
    });

  const others = situation.members.filter((member) => member !== lead);
  const command: Command = {
    verb: "bootstrap",
    ...on(
      lead,
      doubts.length > 0
        ? "It is named in keepDataOf."
        : "No group exists, and no member holds more than it does.",
    ),
    // These stay as its seeds, and with only itself it could never rejoin unaided.
    seeds: addressesOf(situation.members),
    witnesses: others.map((member) =>
      witness(member, trusted.includes(member) && isSubset(member.holds, lead.holds)),
    ),
    ...(doubts.length > 0 && hasTablesWithoutGtids(lead) && { purges: `${lead.uuid}:1` }),
  };
  const risks = [...doubts.map(({ risk }) => risk), shellRisk(situation, "rebootClusterFromCompleteOutage")];
  const risk = risks.filter(Boolean).join(" ") || undefined;
  return attempt(situation, {
    id: bootstrapId(lead),
    member: lead,
    commands: [command],
    risk,
    leftBehind: leftBehindBy(lead, trusted, situation),
  });
}

function unseen(situation: Situation): Doubt | undefined {
  const missing = unseenAmong(situation.memory.formed?.members ?? [], situation);
  if (situation.seen.statefulSetsUnknown && !situation.memory.formed)
    missing.push({ pod: "members that have no pod", why: "the StatefulSets could not be listed" });
  if (missing.length === 0) return undefined;
  const start = `Not starting a group, because Reknit cannot see ${describeUnseen(missing)}, which may be in one or hold its last writes. Healing resumes when every member answers.`;
  const message = [start, ...orderedStartup(situation), override].join(" ");
  return {
    finding: criticalIfItLasts("BootstrapBlocked", message),
    risk: `If any of ${namesOf(missing)} still runs, there may be two groups. Writes that only they hold are left out.`,
  };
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
function dataLost(trusted: Member[], situation: Situation): Doubt | undefined {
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
  return {
    // A member with no pod goes uncounted while the StatefulSets cannot be listed.
    finding: (situation.seen.statefulSetsUnknown ? criticalIfItLasts : critical)("DataLost", message),
    risk: "The group starts without the writes that were on the lost volumes.",
  };
}

/** A volume that was restored from a snapshot looks intact, and has lost transactions all the same. */
function wentBack(trusted: Member[], situation: Situation): Doubt | undefined {
  const lacking = formatGtids(lackedBy(trusted, situation));
  if (lacking === "" || situation.absent.length > 0) return undefined;
  const message = `Not starting a group, because it would lack transactions that were committed (${abridge(lacking)}). Restore a later backup, or the volumes that had them. ${override}`;
  return { finding: critical("DataLost", message), risk: "The group starts without those transactions." };
}

function notBlank(trusted: Member[]): Doubt | undefined {
  const used = trusted.filter(({ holds, hasTables }) => holds.size > 0 || hasTables);
  if (used.length === 0) return undefined;
  const message = `Not forming a group, because these servers have never been one, and there is data on ${namesOf(used)}. ${override}`;
  return {
    finding: critical("NotBlank", message),
    risk: "The other members' own data is left out.",
  };
}

function historyUnknown({ memory, absent, seen }: Situation): Doubt | undefined {
  // Until all is seen, the group is held back for that, and the proof may yet come.
  if (memory.firstInstall || absent.length > 0 || seen.statefulSetsUnknown) return undefined;
  const message = `Not forming a group. Every server is blank, but each has restarted since its StatefulSet was made, and Reknit has no record of that time. If the cluster was ever used, restore its volumes or a backup. ${override}`;
  return {
    finding: critical("HistoryUnknown", message),
    risk: "An empty group takes the place of whatever these servers held before.",
  };
}

function noneComplete(trusted: Member[], { absent }: Situation): Doubt {
  const all = union(...trusted.map(({ holds }) => holds));
  const faults = trusted.map((member) => {
    const { pod, holds, applierError } = member;
    if (applierError) return `${pod} cannot apply a transaction (${applierError})`;
    const lacking = formatGtids(subtract(all, holds));
    if (lacking) return `${pod} lacks ${abridge(lacking)}`;
    return hasTablesWithoutGtids(member)
      ? `${pod} has tables but no GTIDs`
      : `${pod} is not set up for a group`;
  });
  const message = `Not starting a group, because no member can supply every transaction: ${faults.join("; ") || "all have diverged"}. ${override}`;
  return {
    // A member that has yet to answer may hold them all.
    finding: (absent.length > 0 ? criticalIfItLasts : critical)("NoCompleteMember", message),
    risk: "Transactions that only the other members hold are left out.",
  };
}
