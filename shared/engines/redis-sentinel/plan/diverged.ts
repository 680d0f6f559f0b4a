import { remember, targetOf } from "../../../engine-kit/actions.ts";
import { expectedPodNames } from "../../../engine-kit/group.ts";
import type { Finding, Loss, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Memory } from "../snapshot.ts";
import { copyId, isGivenUp, isKept, keptOf, wouldLoseData } from "./copies.ts";
import { cutOffLoss, wasCutOff } from "./cut-off.ts";
import { bytesAhead, covers, hasSynced } from "./history.ts";
import { lossesOfKept } from "./losses.ts";
import { describeFollowing, fence, forgetReplicas, replicate } from "./steps.ts";
import { follows, linkedReplicas, namesOf, type Redis, type View } from "./view.ts";

// What becomes of each Redis that is not in sync with the master.

type Fate =
  /** It follows the master, and its sync may go ahead. */
  | "syncing"
  /** It may be attached: the master has all that it holds, or that has been given up. */
  | "detached"
  /** Sentinel replaced it while it ran. */
  | "cut-off"
  /** It holds data that the master may lack, so it is kept apart until a person decides. */
  | "diverged";

interface Outcome {
  findings: Finding[];
  repairs: Repair[];
  losses: Loss[];
  memory: Memory;
}

function fateOf(view: View, server: Redis, master: Redis): Fate {
  if (wasCutOff(view, server, master)) return "cut-off";
  const { data } = view.memory;
  const isDispensable = view.spec.rescueRestartedMaster && data?.formerMaster?.pod === server.name;
  const mayLose = wouldLoseData(view, server, master) && !(isDispensable && master.keys > 0);
  if (!follows(view, server, master)) return mayLose ? "diverged" : "detached";
  // Reknit did not begin this sync, so it steps in only on evidence that something would be lost.
  const hasEvidence = Boolean(bytesAhead(view, server, master)) || data?.wentBack || isKept(view, server);
  return mayLose && hasEvidence ? "diverged" : "syncing";
}

export function attachOthers(view: View, master: Redis): Outcome {
  const inSync = new Set<Redis>([master, ...linkedReplicas(view, master)]);
  const others = view.redis.known.filter((server) => !inSync.has(server));
  const withFate = (...fates: Fate[]): Redis[] =>
    others.filter((server) => fates.includes(fateOf(view, server, master)));
  const [cutOff, diverged] = [withFate("cut-off"), withFate("diverged")];
  const ranOn = [...cutOff, ...view.leaving.filter((server) => wasCutOff(view, server, master))];
  const memory = memoryOfOthers(view, master, { others, cutOff, diverged });
  const attach = withFate("cut-off", "detached").filter((server) => !follows(view, server, master));
  return {
    findings: others.map((server) => findingOf(view, server, master)),
    repairs: [
      ...keepApart(view, master, diverged),
      ...attach.map((server) => ({
        id: `replicate/${server.name}`,
        process: server.runId,
        actions: [replicate(view, server, master)],
      })),
      ...discard({ ...view, memory }, master, diverged),
    ],
    losses: [...ranOn.flatMap((server) => cutOffLoss(view, server, master)), ...lossesOfKept(view, master)],
    memory,
  };
}

function memoryOfOthers(
  view: View,
  master: Redis,
  { others, cutOff, diverged }: Record<"others" | "cutOff" | "diverged", Redis[]>,
): Memory {
  const mayStillHold = (pod: string): boolean =>
    others.some((server) => server.name === pod && server.keys > 0 && !covers(view, master, server)) ||
    (!view.redis.known.some(({ name }) => name === pod) && expectedPodNames(view.seen.redis).includes(pod));
  const before = (view.memory.kept ?? []).filter(({ pod }) => mayStillHold(pod));
  const added = diverged.filter(({ name }) => !before.some(({ pod }) => pod === name));
  const kept = [...before, ...added.map((server) => keptOf(view, server, master))];
  const givenUp = others
    .filter((server) => server.keys > 0 && (isGivenUp(view, server) || cutOff.includes(server)))
    .map(copyId);
  return {
    ...view.memory,
    intent: undefined,
    kept: kept.length > 0 ? kept : undefined,
    givenUp: givenUp.length > 0 ? givenUp : undefined,
  };
}

/** Stops a sync that is about to begin, and keeps Sentinel from beginning one or electing such a copy. */
function keepApart(view: View, master: Redis, diverged: Redis[]): Repair[] {
  // A replica that someone has just promoted may be Sentinel's next master, so that is left to Sentinel.
  const apart = diverged.filter((server) => server.upstream ?? !hasSynced(server));
  return [
    ...apart
      .filter((server) => follows(view, server, master))
      .map((server) => fence(server, `A sync with ${master.name} would discard writes that only it holds.`)),
    ...view.watchers.flatMap((watcher) => {
      const listed = apart.filter(({ name }) => watcher.group.replicas.map(view.redisAt).includes(name));
      const reason = `It would attach ${namesOf(listed)}, and so discard data that the master may lack.`;
      return listed.length > 0 ? forgetReplicas(watcher, reason) : [];
    }),
  ];
}

/** It is recorded first, or the next pass would stop the sync that it begins. */
function discard(view: View, master: Redis, diverged: Redis[]): Repair[] {
  if (diverged.length === 0) return [];
  const names = namesOf(diverged);
  const runIds = diverged.map(({ runId }) => runId);
  const memory = { ...view.memory, givenUp: [...(view.memory.givenUp ?? []), ...diverged.map(copyId)] };
  return [
    {
      id: "discard",
      process: runIds.join(" "),
      risk: `The data on ${names} will be replaced by that of ${master.name}.`,
      actions: [
        remember(view.cluster, memory, `Record that the data on ${names} is given up.`),
        ...diverged.map((server) => replicate(view, server, master)),
      ],
    },
  ];
}

function findingOf(view: View, server: Redis, master: Redis): Finding {
  const { name, upstream } = server;
  const target = targetOf("Pod", server.pod);
  const fault = `${name} ${describeFollowing(server)}, but the master is ${master.name}.`;
  switch (fateOf(view, server, master)) {
    case "syncing": {
      const message = `Replica ${name} follows the master ${master.name}, but is not in sync yet. If this lasts, check its log and its masterauth.`;
      return finding("ReplicaNotInSync", message, { target });
    }
    case "detached":
      return finding("ReplicaDetached", fault, { target });
    case "cut-off": {
      const message = `Sentinel has replaced the master ${name} with ${master.name}. It must become a replica, which discards what it has taken since.`;
      return finding("FormerMaster", message, { target, ...(upstream && { criticalAfterMs: undefined }) });
    }
    case "diverged": {
      const message = `${name} holds data that the master ${master.name} may lack, and Redis cannot merge the two. Copy what you need from it, and then approve the plan that attaches it.`;
      return finding(upstream ? "ReplicaDiverged" : "TwoMasters", message, { target });
    }
  }
}
