import fc from "fast-check";
import { expect, test } from "vitest";
import { claimsInDetail } from "../../../../shared/engines/retention/claims.ts";
import { claims, pods, type Resource, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { type BlueGreen, blueGreen, hour } from "../../../models/blue-green.ts";

const keep = { "reknit.dev/keep": "true" };
const revision = fc.constantFrom("a", "a-1", "b", "c", "d", "e");
const moves = [
  "roll-out",
  "roll-out",
  "roll-out",
  "roll-out",
  "declare",
  "want",
  "sync",
  "sync-unready",
  "delete-set",
  "orphan-pods",
  "delete-claim",
  "mount",
  "unmount",
  "pin-set",
  "pin-claim",
] as const;
const move = fc.record({
  move: fc.constantFrom(...moves),
  name: revision,
  replicas: fc.nat(3),
  owned: fc.boolean(),
});
type Move = typeof move extends fc.Arbitrary<infer Value> ? Value : never;

const faultyPass = fc.record({
  crashAt: fc.option(fc.nat(25), { freq: 2 }),
  /** By how many steps each of the pass's first reads lags. */
  lag: fc.option(fc.tuple(fc.nat(4), fc.nat(4), fc.nat(4)), { freq: 2 }),
  race: fc.option(fc.record({ at: fc.nat(12), move }), { freq: 4 }),
});
type FaultyPass = typeof faultyPass extends fc.Arbitrary<infer Value> ? Value : never;

const step = fc.oneof(
  { weight: 3, arbitrary: move },
  { weight: 2, arbitrary: faultyPass },
  fc.constantFrom("pass" as const, "wait" as const),
);
const policy = fc.record({
  revisionHistoryLimit: fc.nat(2),
  deleteVolumes: fc.boolean(),
  graceHours: fc.nat(1),
});
type Policy = typeof policy extends fc.Arbitrary<infer Value> ? Value : never;

function play(site: BlueGreen, { move: kind, name, replicas, owned }: Move) {
  const { kubernetes } = site;
  const claim = `data-${name}-0`;
  const options = { replicas: replicas || 1, whenDeleted: owned ? "Delete" : "Retain" } as const;
  const effects: Record<Move["move"], () => unknown> = {
    "roll-out": () => site.rollOut(name, options),
    declare: () => site.declare(name, options),
    want: () => site.want(name, replicas),
    sync: () => site.sync(name),
    "sync-unready": () => site.sync(name, false),
    "delete-set": () => [kubernetes.remove(statefulSets, name), site.removePods(name)],
    "orphan-pods": () => kubernetes.remove(statefulSets, name),
    "delete-claim": () => kubernetes.remove(claims, claim),
    mount: () => site.addPod("rescue", [claim]),
    unmount: () => kubernetes.remove(pods, "rescue"),
    "pin-set": () => site.setNamed(name) && site.annotate(statefulSets, name, keep),
    "pin-claim": () => site.claims().includes(claim) && site.annotate(claims, claim, keep),
  };
  effects[kind]();
}

/** Watches the true state, by its own reading of the rules, and notes each deletion that breaks one. */
function referee(site: BlueGreen, { revisionHistoryLimit, deleteVolumes, graceHours }: Policy) {
  const { kubernetes } = site;
  const fouls: string[] = [];
  const deleted: string[] = [];
  /** An era ends with each undisturbed pass. Reknit cannot know the order of retirements within one. */
  const retired = new Map<string, { era: number; time: number }>();
  let era = 0;

  const isPinned = ({ metadata }) => "reknit.dev/keep" in metadata.annotations;
  const life = ({ metadata }) => `${metadata.uid}/${metadata.generation}`;
  const history = () =>
    kubernetes.all(statefulSets).filter((set) => retired.has(life(set)) && !isPinned(set));
  const isUsed = (claim: string) =>
    site.sets().some((set) => new RegExp(`^data-${set}-\\d$`).test(claim)) ||
    kubernetes.all(pods).some(({ spec }) => spec.volumes.some(({ name }) => name === claim));

  function look() {
    for (const set of kubernetes.all(statefulSets)) {
      const hasPods = kubernetes
        .all(pods)
        .some(({ metadata }) => metadata.name.slice(0, -2) === set.metadata.name);
      const idle =
        set.spec.replicas === 0 && set.status.observedGeneration === set.metadata.generation && !hasPods;
      if (idle && !retired.has(life(set))) retired.set(life(set), { era, time: site.now() });
    }
  }

  function foulsOfDeleting(kind: string, name: string): Record<string, boolean> {
    const serving = kubernetes
      .all(statefulSets)
      .some(({ spec, status }) => spec.replicas > 0 && status.readyReplicas >= spec.replicas);
    if (kind === claims.kind) {
      const pinned = kubernetes.all(claims).some((claim) => claim.metadata.name === name && isPinned(claim));
      return { "nothing serves": !serving, "not opted in": !deleteVolumes, "in use": isUsed(name), pinned };
    }
    const set = site.setNamed(name);
    const since = set && retired.get(life(set));
    if (!since) return { "in use": true };
    const newer = history().filter(
      (other) => other.metadata.name !== name && retired.get(life(other))!.era >= since.era,
    );
    return {
      "nothing serves": !serving,
      pinned: isPinned(set),
      "within the limit": newer.length < revisionHistoryLimit,
      "within the grace period": site.now() - since.time < graceHours * hour,
    };
  }

  let lastCheck = { broken: {}, claims: [] as string[] };
  const deleteObject = kubernetes.delete.bind(kubernetes);
  kubernetes.delete = async (resource, ref, options) => {
    await deleteObject(resource, ref, options);
    const cascaded = lastCheck.claims.some((claim) => claim !== ref.name && !site.claims().includes(claim));
    const broken = Object.entries({ ...lastCheck.broken, cascaded }).filter(([, is]) => is);
    fouls.push(...broken.map(([rule]) => `${ref.name}: ${rule}`));
    deleted.push(resource.kind);
  };

  return {
    fouls,
    deleted,
    look,
    history,
    endEra: () => void (era += 1),
    beforeDelete: (kind: string, name: string) =>
      void (lastCheck = { broken: foulsOfDeleting(kind, name), claims: site.claims() }),
    leakedClaims: () =>
      kubernetes.all(claims).filter((claim) => !isPinned(claim) && !isUsed(claim.metadata.name)),
  };
}

async function live(rules: Policy, steps: (Move | FaultyPass | "pass" | "wait")[]) {
  const { revisionHistoryLimit, deleteVolumes, graceHours } = rules;
  const site = blueGreen({ revisionHistoryLimit, deleteVolumes, gracePeriod: `${graceHours}h` });
  const { kubernetes } = site;
  const judge = referee(site, rules);
  const kinds: Resource[] = [claimsInDetail, pods, statefulSets];
  const past: unknown[][][] = [];
  const list = kubernetes.list.bind(kubernetes);

  async function pass({ crashAt, lag, race }: FaultyPass = { crashAt: null, lag: null, race: null }) {
    let calls = 0;
    let reads = 0;
    kubernetes.list = async (resource, query) => {
      const fresh = await list(resource, query);
      const kind = kinds.indexOf(resource);
      const old = lag?.[reads++] ? past.at(-lag[kind]!)?.[kind] : undefined;
      return (old ?? fresh) as typeof fresh;
    };
    let racing = race;
    kubernetes.before = ({ verb, kind, name = "" }) => {
      calls += 1;
      if (crashAt !== null && calls > crashAt) throw new Error("crashed");
      // Once a deletion's own reads have begun, Kubernetes can guard only the object being deleted.
      const confirming = verb === "list" && calls > 4 && kind !== claims.kind;
      if (racing && calls > racing.at && !confirming) {
        if (verb !== "delete") play(site, racing.move);
        else if (kind === statefulSets.kind) site.want(name, 1);
        else site.annotate(claims, name, keep);
        racing = null;
        judge.look();
      }
      if (verb === "delete") judge.beforeDelete(kind, name);
    };
    await site.pass().catch((error: unknown) => expect(String(error)).toContain("crashed"));
    site.advance(1000);
  }

  for (const next of steps) {
    past.push(kinds.map((kind) => kubernetes.all(kind)));
    if (next === "wait") site.advance(hour);
    else if (next === "pass") await pass().then(judge.endEra);
    else if ("move" in next) play(site, next);
    else await pass(next);
    judge.look();
  }

  site.rollOut("last");
  judge.look();
  const revisions = judge.history().length;
  for (let round = 0; round < 9; round += 1) await pass().then(() => site.advance(hour / 2));

  expect(judge.fouls).toEqual([]);
  expect(judge.history()).toHaveLength(Math.min(revisions, revisionHistoryLimit));
  expect(site.concern("retention").figures?.leakedClaims).toBe(judge.leakedClaims().length);
  if (deleteVolumes) expect(judge.leakedClaims()).toEqual([]);
  return judge.deleted;
}

test("whatever happens, nothing in use or within the limit is deleted, and nothing leaks in the end", async () => {
  const deleted: string[] = [];
  const property = fc.asyncProperty(
    policy,
    fc.array(step, { minLength: 10, maxLength: 50, size: "max" }),
    async (rules, steps) => {
      deleted.push(...(await live(rules, steps)));
    },
  );
  await fc.assert(property, { numRuns: Number(process.env["REKNIT_TEST_RUNS"] ?? 100) });

  // A run that deleted next to nothing would prove nothing.
  for (const { kind } of [statefulSets, claims])
    expect(deleted.filter((each) => each === kind).length).toBeGreaterThan(60);
}, 600_000);
