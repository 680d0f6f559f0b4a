import { seconds } from "../../../base/duration.ts";
import { listNames } from "../../../base/list-names.ts";
import { containerIdOf, isRestarting } from "../../../engine-kit/container.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { describeRefusal } from "../../../engine-kit/redis/refusals.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import { isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { CommandOf } from "../commands.ts";
import { describeSlots } from "../slots.ts";
import { portOf } from "../spec.ts";
import {
  awaitedCopies,
  awaitedReplicas,
  awaitsRescue,
  endangered,
  holdsWrites,
  lostDataOf,
  ranked,
  unheardSuccessor,
  wasInSync,
} from "./copies.ts";
import { describeId, fateOf, podNamed, podsThatMayReturn, ranUnseen } from "./fate.ts";
import { dialsStranger, keepFromStrangers } from "./links.ts";
import { addressesOf, promote } from "./steps.ts";
import { namesOf, type Server, type Shard, type View } from "./view.ts";
import { electionBarredMs, mayHaveMajority } from "./votes.ts";

// Who should be each shard's master. docs/engines/redis-cluster.md lists the states in the same order.

/** For this long after an empty master's start, its few writes are given up to save the shard's data. */
const rescueMs = seconds(60);

export type ShardState =
  | { kind: "came-back-empty"; master: Server; copy?: Server }
  | { kind: "replaced-unheard"; master: Server; successor: string }
  | { kind: "served"; master: Server }
  | { kind: "master-silent" }
  | { kind: "master-dead"; successor: Server; doubt?: string }
  | { kind: "awaits-volume"; pods: string[] }
  | { kind: "lost"; emptyReplica?: Server };

export function classifyShard(shard: Shard, view: View): ShardState {
  const { master } = shard;
  if (master) return classifyRunning(master, shard, view);
  if (fateOf(shard.id, view) === "unknown") return { kind: "master-silent" };

  const replicas = ranked(shard.replicas, view);
  const wasEmpty = view.memory.servers[shard.id]?.hadKeys === false;
  const successor = successorAmong(
    replicas.filter((replica) => wasEmpty || replica.keys > 0 || wasInSync(replica, view)),
  );
  if (successor) return { kind: "master-dead", successor, doubt: doubtAbout(successor, shard, view) };
  // Any volume may be the one of an earlier master, and a server that lost its id still has its keys.
  const pods = [...podsThatMayReturn(view), ...namesOf(view.outsiders.filter(({ keys }) => keys > 0))];
  if (pods.length > 0 || fateOf(shard.id, view) === "ended") return { kind: "awaits-volume", pods };
  return { kind: "lost", emptyReplica: shard.replicas[0] };
}

/** The best copy. If it may not be promoted, another that has as much. */
function successorAmong(copies: Server[]): Server | undefined {
  const [best] = copies;
  const willing = copies.find(
    ({ self, replid, offset }) =>
      !self.noFailover && replid === best?.replid && !holdsWrites(best.offset - offset),
  );
  return willing ?? best;
}

function classifyRunning(master: Server, shard: Shard, view: View): ShardState {
  if (awaitsRescue(shard, view)) return { kind: "came-back-empty", master, copy: endangered(shard, view)[0] };
  const successor = unheardSuccessor(shard, view);
  return successor === undefined
    ? { kind: "served", master }
    : { kind: "replaced-unheard", master, successor };
}

/** Those that are not introduced: replicas that their master would overwrite, and a master whose writes would be. */
export function keptApart(shard: Shard, state: ShardState): Server[] {
  if (state.kind === "replaced-unheard") return [state.master];
  return state.kind === "came-back-empty" ? shard.replicas : [];
}

/** Why the promotion is for a person to decide. */
function doubtAbout(successor: Server, shard: Shard, view: View): string | undefined {
  const forbidden = successor.self.noFailover && `${successor.name} has cluster-replica-no-failover`;
  return betterCopy(successor, shard, view) ?? (forbidden || undefined);
}

/** Why a better copy than the successor's may exist. Once it is promoted, Redis overwrites every other. */
function betterCopy(successor: Server, shard: Shard, view: View): string | undefined {
  const isBest =
    wasInSync(successor, view) && !holdsWrites((view.seen.lastOffsets?.[shard.id] ?? 0) - successor.offset);
  const [rival] = awaitedReplicas(shard, view).filter((id) => !isBest || fateOf(id, view) === "unknown");
  if (rival !== undefined) return `the replica ${describeId(rival, view)} does not answer, and may hold more`;
  const sighting = view.memory.servers[shard.id];
  const isGone = fateOf(shard.id, view) === "gone";
  // A server that has lost only its nodes.conf still has its keys.
  if (
    isGone &&
    (isBest || !view.outsiders.some(({ name, keys }) => keys > 0 && name === (sighting?.pod ?? name)))
  )
    return undefined;
  if (!sighting || !isBest) return `${successor.name} is not known to have kept up with it`;
  const pod = podNamed(sighting.pod, view);
  if (sighting.appendOnly && pod && isRestarting(pod, portOf(view.spec)))
    return "it is about to start again, with every write in its append-only file";
  return ranUnseen(sighting, view)
    ? "it ran again since Reknit last saw it, and may have taken writes"
    : undefined;
}

export function mendShard(shard: Shard, state: ShardState, view: View): PlanPart {
  const slots = `slots ${describeSlots(shard.slots)}`;
  const master = `The master ${shard.master?.name ?? describeId(shard.id, view)} of ${slots}`;
  const about = { target: { kind: "Shard", name: describeSlots(shard.slots.slice(0, 1)) } };
  const down = (why: string): PlanPart => ({
    ...keepFromStrangers(shard, view),
    findings: [finding("ShardDown", `${master} ${why}.`, about)],
  });
  switch (state.kind) {
    case "came-back-empty": {
      const awaited = listNames(awaitedCopies(shard, view).map((id) => describeId(id, view)));
      const where = state.copy
        ? `${state.copy.name} still has it`
        : `Reknit waits for ${awaited}, which may still have it`;
      const findings = [
        finding("MasterCameBackEmpty", `${master} has restarted without all of its data. ${where}.`, about),
      ];
      // A copy that finds the master again sends no event, and is overwritten within seconds.
      return {
        findings,
        repairs: state.copy ? [rescue(state.master, state.copy, view)] : [],
        lookAgainMs: seconds(2),
      };
    }
    case "replaced-unheard":
      return down(
        `was replaced by ${describeId(state.successor, view)}, which does not answer, and would discard its writes on returning. Bring that back, or delete its pod and claim to give it up`,
      );
    case "served":
      return { findings: whyMasterRefuses(state.master) };
    case "master-silent":
      return down(
        "does not answer, and nothing proves that it has ended. Redis replaces it if most masters agree",
      );
    case "master-dead": {
      const { successor, doubt } = state;
      const repairs = failOver(shard, successor, doubt, view);
      if (doubt !== undefined) return merge(down(`has ended, but ${doubt}`), { repairs });
      return {
        findings: [
          finding("MasterDead", `${master} has ended. ${successor.name} can take its place.`, about),
        ],
        repairs,
      };
    }
    case "awaits-volume":
      return down(
        `has ended, and no replica has its data. It may still be in ${listNames(state.pods) || "a volume"}. Bring that back, or delete its claim to give it up`,
      );
    case "lost":
      // lost-slots.ts asks once for all such shards.
      return {};
  }
}

/** The replica syncs within seconds, and a vote can be refused, so this takes none. */
function rescue(master: Server, copy: Server, view: View): Repair {
  const { since, tookWrites } = lostDataOf(master, view);
  const hasServed = tookWrites && hasLasted(since, rescueMs, view.now);
  return {
    id: `rescue/${master.id}`,
    protects: true,
    risk: hasServed
      ? `${master.name} has taken writes since it restarted, and they will be lost.`
      : undefined,
    actions: [
      promote(
        copy,
        "TAKEOVER",
        `${master.name} restarted without its data, and would overwrite ${copy.name}.`,
      ),
    ],
  };
}

function failOver(shard: Shard, successor: Server, doubt: string | undefined, view: View): Repair[] {
  if (mustWait(successor, view)) return [];
  const sighting = view.memory.servers[shard.id];
  // Whatever now has the master's address would feed the replica, and Redis holds no election for a master with no address.
  const meetsStranger = dialsStranger(successor, view);
  const wouldWin = mayHaveMajority(successor, view) && electionBarredMs(successor, view) === 0;
  const lacksVote = !wouldWin && !meetsStranger;
  const how = wouldWin && !meetsStranger ? "FORCE" : "TAKEOVER";
  // Without a vote, only Reknit's own sighting shows that the master was one of these pods.
  const isUnseen = !sighting && lacksVote;
  const cause = doubt ?? (isUnseen ? "Reknit never saw it run" : undefined);
  const ended = sighting && placeOf(sighting.pod, view);
  const witnesses = lacksVote ? witnessesOf(successor, view) : undefined;
  const old = describeId(shard.id, view);
  return [
    {
      id: `fail-over/${shard.id}`,
      protects: meetsStranger || undefined,
      risk:
        cause &&
        `The master ${old} has ended, but ${cause}. Any write that ${successor.name} lacks will be lost.`,
      actions: [promote(successor, how, `The master ${old} has ended.`, { ended, witnesses })],
    },
  ];
}

function placeOf(name: string, view: View): CommandOf<"promote">["ended"] {
  const pod = podNamed(name, view);
  return { pod: name, container: pod && containerIdOf(pod, portOf(view.spec)) };
}

function mustWait(successor: Server, view: View): boolean {
  // It is about to end too, as when all pods are deleted together.
  if (isTerminating(successor.pod)) return true;
  // Nobody could witness it, and alone it would serve nothing. Only saving its keys is then worth a promotion.
  return view.members.length === 1 && view.shards.length > 1 && !dialsStranger(successor, view);
}

/**
 * A vote shows that a replica reaches the cluster. One that takes over while it is cut off would keep its higher epoch
 * to itself, and later win against the old master, which may have come back and served.
 */
function witnessesOf(successor: Server, view: View): CommandOf<"meet">["peers"] {
  const masters = view.shards.flatMap(({ master }) => master ?? []);
  return addressesOf(masters.length > 0 ? masters : view.members.filter((each) => each !== successor), view);
}

function whyMasterRefuses({ name, refusesWrites }: Server): Finding[] {
  if (!refusesWrites) return [];
  return [
    finding(
      "WritesRefused",
      `The master ${name} refuses writes: ${describeRefusal(refusesWrites)}.`,
      aboutPod(name),
    ),
  ];
}
