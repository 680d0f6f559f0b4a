import { KubernetesError } from "../../shared/base/errors.ts";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import { untilPauseHolds } from "../../shared/reconcile/pause.ts";
import type { Stage, World } from "./stage.ts";

/** About one spell in four outlasts the three minutes in which Reknit must page. */
const longestSpellMs = 400_000;
const kinds = [
  "Node",
  "Node",
  "Pod",
  "StatefulSet",
  "PersistentVolumeClaim",
  "Service",
  "Secret",
  "all",
  "all",
];

/** The faults that every world gets. They strike at Reknit and its StatefulCluster, and leave the database alone. */
export function commonFaults({ site }: World, stage: Stage) {
  const { dice } = stage;
  let forbiddenSince = Infinity;
  /** When the pause began for which `reknit pause` last returned. */
  let returnedFor: number | undefined;
  let reads: { kind: string; status: number } | undefined;
  let journalIsFull = false;
  /** Whether each verb fails, decided when it is first sent. */
  let failing: { odds: number; verbs: Map<string, boolean> } | undefined;

  const forbid = (change: object, back: object) => () => {
    if (forbiddenSince !== Infinity) return undefined;
    site.edit(change);
    const since = (forbiddenSince = Date.now());
    if ("paused" in change)
      void untilPauseHolds(site.kubernetes.all(statefulClusters)[0]!, site.kubernetes, since).then(
        () => (returnedFor = since),
      );
    stage.later(60_000, "Reknit may act again", () => {
      site.edit(back);
      forbiddenSince = Infinity;
    });
    return site.key.name;
  };

  const failReads =
    (...statuses: number[]) =>
    () => {
      if (reads || dice.chance(0.5)) return undefined;
      reads = { kind: dice.pick(kinds), status: dice.pick(statuses) };
      stage.later(longestSpellMs, "reads work again", () => (reads = undefined));
      return `${reads.kind}, with ${reads.status}`;
    };

  const faults: World["faults"] = {
    paused: forbid({ paused: true }, { paused: false }),
    "set to observe": forbid({ mode: "observe" }, { mode: "heal" }),
    "Kubernetes reads fail": failReads(500, 503),
    "Kubernetes reads are throttled": failReads(429),
    "commands fail for ever"() {
      if (failing || dice.chance(0.5)) return undefined;
      failing = { odds: dice.pick([0.5, 1]), verbs: new Map() };
      stage.commandsFail = true;
      return failing.odds === 1 ? "all" : "some";
    },
    "the journal cannot be written"() {
      if (journalIsFull || dice.chance(0.5)) return undefined;
      journalIsFull = true;
      stage.later(longestSpellMs, "the journal can be written again", () => (journalIsFull = false));
      return "its disk is full";
    },
    "restored without its status"() {
      if (dice.chance(0.5)) return undefined;
      const metadata = { name: site.key.name, creationTimestamp: new Date().toISOString() };
      site.kubernetes.put(statefulClusters, { metadata, status: null });
      stage.wipedAt = Date.now();
      return site.key.name;
    },
  };

  return {
    faults,
    /** Since when the spec has forbidden acting. */
    forbiddenSince: () => forbiddenSince,
    pauseHasReturned: () => returnedFor === forbiddenSince,
    hinders: () => forbiddenSince !== Infinity || reads !== undefined || failing !== undefined,
    // Each of these throws while its fault stands.
    beforeRead(kind: string) {
      if (reads && [kind, "all"].includes(reads.kind))
        throw new KubernetesError(
          reads.status,
          reads.status === 429 ? "too many requests" : "internal error",
        );
    },
    beforeCommand(verb: string) {
      if (!failing) return;
      if (!failing.verbs.has(verb)) failing.verbs.set(verb, dice.chance(failing.odds));
      if (failing.verbs.get(verb)) throw new Error(`${verb} is refused`);
    },
    beforeJournal() {
      if (journalIsFull) throw new Error("ENOSPC: no space left on device");
    },
  };
}
export type CommonFaults = ReturnType<typeof commonFaults>;
