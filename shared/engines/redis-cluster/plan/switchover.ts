import { seconds, soonest } from "../../../base/duration.ts";
import { remember } from "../../../engine-kit/actions.ts";
import { chooseSwitchover, type Choice, whyLeaving } from "../../../engine-kit/switchover.ts";
import type { Plan } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import type { Memory } from "../snapshot.ts";
import type { ServedShard } from "./spares.ts";
import { other, to } from "./steps.ts";
import { isInSync, namesOf, type Server, type View } from "./view.ts";
import { doMostMastersAnswer, electionBarredMs, knowsAsReplica, mayHaveMajority } from "./votes.ts";

/** Adds the move of one shard's master, if a person has asked for one or its pod is about to end. */
export function withSwitchover(
  planned: Plan<Memory> & { memory: Memory },
  served: ServedShard[],
  view: View,
): Plan<Memory> {
  const { switchover: request } = view;
  const isAsked = ({ master, replicas }: ServedShard): boolean =>
    request?.to === undefined
      ? view.shards.length === 1
      : namesOf([master, ...replicas]).includes(request.to);
  const asked = request && served.find(isAsked);
  const choices = served.map((shard) => ({ shard, ...choose(shard, shard === asked, planned, view) }));
  const own = choices.find(({ shard }) => shard === asked);
  const replicas = namesOf(served.flatMap((shard) => shard.replicas)).join(", ");
  const refusal = `Each shard has its own master, so name the replica that is to take over. The replicas are: ${replicas || "none"}.`;
  const answer = own?.answer ?? (request && !asked && planned.ready ? { refusal } : undefined);

  const untried = choices.filter(({ shard }) => !shard.replicas.some((each) => hasJustFailed(each, view)));
  const { shard, switchover } = [own, ...untried, ...choices].find((choice) => choice?.switchover) ?? {};
  if (!shard || !switchover)
    return {
      ...planned,
      switchover: answer,
      lookAgainMs: soonest([planned.lookAgainMs, waitMs(served, view)]),
    };
  const { target, reason, repair } = switchover;
  const memory = { ...planned.memory, switchoverTo: target.runId };
  const intent = remember(view.cluster, memory, `Record that ${target.name} is to take over.`);
  const move: Command = { verb: "switchover", ...to(target, reason), master: other(shard.master) };
  // A switchover ends the pass, so it comes after the repairs of other shards, which a drain also brings about.
  return {
    ...planned,
    switchover: answer,
    repairs: [...planned.repairs, { ...repair, actions: [intent, move] }],
  };
}

function hasJustFailed({ runId }: Server, { memory }: View): boolean {
  return runId === memory.switchoverTo;
}

/** Its own master would ignore the request. If the others refused their votes, that master would hold its writes in vain. */
function isUnknown(replica: Server, master: Server, view: View): boolean {
  return !knowsAsReplica(master, replica) || (doMostMastersAnswer(view) && !mayHaveMajority(replica, view));
}

/** No event says that a leaving master's replica can now be elected. */
function waitMs(served: ServedShard[], view: View): number | undefined {
  const leaving = served.filter(({ master }) => whyLeaving(master.pod, view.seen.nodeFacts));
  return soonest(
    leaving.flatMap(({ master, replicas }) =>
      replicas.map(
        (replica) =>
          electionBarredMs(replica, view) || (isUnknown(replica, master, view) ? seconds(2) : undefined),
      ),
    ),
  );
}

function choose(
  { master, replicas }: ServedShard,
  isAsked: boolean,
  planned: Plan,
  view: View,
): Choice<Server> {
  const obstacles = [
    !doMostMastersAnswer(view) && "Most masters do not answer, and a switchover needs their votes.",
    // Redis's replicas do not know of an open slot, so its moved keys would seem to be gone.
    view.members.some(({ id, openSlots }) => openSlots.some(({ peer }) => [id, peer].includes(master.id))) &&
      `A slot of ${master.name} is being moved.`,
  ];
  return chooseSwitchover({
    request: isAsked ? view.switchover : undefined,
    leader: { ...master, process: master.runId },
    others: replicas,
    unfit(replica) {
      if (!isInSync(replica, master)) return "is not in sync";
      if (replica.self.noFailover) return "has cluster-replica-no-failover";
      if (electionBarredMs(replica, view) > 0)
        return "was promoted less than four node timeouts ago, and Redis would not elect it again yet";
      if (isUnknown(replica, master, view))
        return "is not yet known as a replica to the masters that must elect it. Ask again in a few seconds";
      return replica.refusesWrites && replica.refusesWrites.cause !== "replicas"
        ? "would refuse writes"
        : undefined;
    },
    hasJustFailed: (replica) => hasJustFailed(replica, view),
    obstacle: obstacles.find((obstacle) => obstacle !== false),
    whole: planned.ready,
    nodes: view.seen.nodeFacts,
  });
}
