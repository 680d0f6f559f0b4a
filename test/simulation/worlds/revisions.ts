import type { Send } from "../../../shared/engines/emqx/api.ts";
import { emqxEngine } from "../../../shared/engines/emqx/engine.ts";
import { claims, deployments, pods, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { type BlueGreen, blueGreen, labels } from "../../models/blue-green.ts";
import { emqxSite, nodeOf, operatorLabels } from "../../models/emqx.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";

const handMade = "data-backup-1";
const graceMs = 10_000;
const keep = "reknit.dev/keep";

interface Policy {
  revisionHistoryLimit: number;
  deleteVolumes: boolean;
}

function policyOf({ dice }: Stage) {
  return {
    revisionHistoryLimit: dice.pick([0, 0, 1]),
    deleteVolumes: dice.chance(0.7),
    gracePeriod: `${graceMs}ms`,
  };
}

const podsOf = ({ kubernetes }: BlueGreen) => kubernetes.all(pods).map(({ metadata }) => metadata.name);
const setOf = (pod: string) => pod.replace(/-\d+$/, "");

export function retentionWorld(stage: Stage): World {
  const policy = policyOf(stage);
  return revisionsWorld(blueGreen(policy), policy, stage, { labels, started() {} });
}

/** Retention again, with a broker in the pods that has a say in it. */
export function emqxWorld(stage: Stage): World {
  const policy = policyOf(stage);
  const site = emqxSite(policy);
  const started = (set: string) =>
    podsOf(site)
      .filter((pod) => setOf(pod) === set)
      .map(nodeOf)
      .forEach(site.join);
  const world = revisionsWorld(site, policy, stage, { labels: operatorLabels, started });
  const cutOff = new Set<string>();
  site.broker.says = (pod, node) =>
    node !== nodeOf(pod) && (cutOff.has(nodeOf(pod)) || cutOff.has(node)) ? { running: false } : undefined;

  const send: Send = (context, pod, call) => {
    const reads = (call.method ?? "GET") === "GET";
    return lineOf(context)[reads ? "read" : "command"](`${pod} ${call.path}`, async () => {
      if (!podsOf(site).includes(pod)) throw new Error("the pod is gone");
      const reply = await site.send(context, pod, call);
      const left = site.broker.forcedOut.pop()?.split(/[@.]/)[1];
      const wanted = left && Number(left.at(-1)) < (site.setNamed(setOf(left))?.spec.replicas ?? 0);
      if (left && (wanted || podsOf(site).includes(left)))
        stage.foul("nothing in use is deleted", `${left} is forced out, though it runs or will again`);
      return reply;
    });
  };

  function partition() {
    const pod = stage.dice.pick(site.members());
    cutOff.add(nodeOf(pod));
    stage.later(40_000, `${pod} is in touch again`, () => cutOff.delete(nodeOf(pod)));
    return pod;
  }

  return {
    ...world,
    engines: { emqx: ambushed(emqxEngine(send), stage) },
    faults: { ...world.faults, "EMQX node partitioned": partition },
    takesWrites: () => podsOf(site).some((pod) => pod !== "rescue"),
    isWhole: () =>
      site.members().join() ===
        podsOf(site)
          .filter((pod) => pod !== "rescue")
          .toSorted()
          .join() &&
      // A revision whose handover Reknit did not see is kept for a person to delete.
      (world.isWhole() ||
        (site.status().findings ?? []).some(({ message }) => message.includes("only copy"))),
  };
}

interface Workload {
  labels: Record<string, string>;
  started(set: string): void;
}

function revisionsWorld(site: BlueGreen, policy: Policy, stage: Stage, workload: Workload): World {
  const { dice } = stage;
  const { kubernetes } = site;
  const whenDeleted = dice.pick(["Retain", "Delete"] as const);
  /** When each StatefulSet was last emptied. */
  const retiredAt = new Map<string, number>();
  /** The claims of pinned revisions that were deleted by hand. */
  const keptClaims = new Set<string>();
  let namedByWorkload: string | undefined;
  let current = "";
  let revisions = 0;
  let claimsBefore: { set: string; claims: string[] } | undefined;

  function sync(set: string, ready = true) {
    site.sync(set, ready);
    workload.started(set);
    if (site.setNamed(set)?.spec.replicas === 0) retiredAt.set(set, retiredAt.get(set) ?? site.now());
  }

  function rollOut(set: string) {
    current = set;
    retiredAt.delete(set);
    site.declare(set, { labels: workload.labels, whenDeleted });
    stage.later(5000, `${set} starts`, () => sync(set));
    stage.later(20_000, `all but ${set} are scaled to zero, unless it is superseded`, () => {
      if (current !== set) return;
      for (const old of site.sets().filter((other) => other !== set && !retiredAt.has(other))) {
        site.want(old, 0);
        sync(old);
      }
    });
    return set;
  }

  const isPinned = (resource: typeof claims | typeof statefulSets, name: string) =>
    kubernetes
      .all<{ metadata: { name: string; annotations: object } }>(resource)
      .some(({ metadata }) => metadata.name === name && keep in metadata.annotations);
  const history = () => site.sets().filter((set) => retiredAt.has(set) && !isPinned(statefulSets, set));
  const isUsed = (claim: string) =>
    claim === namedByWorkload ||
    site.sets().includes(setOf(claim).replace("data-", "")) ||
    kubernetes.all(pods).some(({ spec }) => spec.volumes.some(({ name }) => name === claim));

  function harmOfDeleting(kind: string, name: string) {
    const serving = kubernetes
      .all(statefulSets)
      .some(({ spec, status }) => spec.replicas > 0 && status.readyReplicas > 0);
    const ofClaim = {
      "volumes are to stay": !policy.deleteVolumes,
      "it is in use": isUsed(name),
      "it is pinned": isPinned(claims, name) || keptClaims.has(name),
      "a person made it": name === handMade,
    };
    const ofSet = {
      "it is in use": !retiredAt.has(name),
      "it is pinned": isPinned(statefulSets, name),
      "it is within the limit": history().length <= policy.revisionHistoryLimit,
      "its grace period is not over": site.now() - retiredAt.get(name)! < graceMs,
    };
    const harms = { "no revision is ready": !serving, ...(kind === claims.kind ? ofClaim : ofSet) };
    if (kind === statefulSets.kind) claimsBefore = { set: name, claims: site.claims() };
    return Object.entries(harms).find(([, holds]) => holds)?.[0];
  }

  const next = () => rollOut(`r${++revisions}`);
  const oldClaim = () => dice.pick(site.claims().filter((claim) => !claim.includes(`-${current}-`)));
  current = "r0";
  site.declare(current, { labels: workload.labels, whenDeleted });
  sync(current);

  return {
    site,
    engines: {},
    startsWhole: true,
    faults: {
      "new revision": next,
      "two new revisions": () => `${next()}, ${next()}`,
      rollback: () => revisions > 0 && rollOut(dice.pick([...retiredAt.keys(), `r${revisions - 1}`])),
      "broker pods evicted"() {
        const set = current;
        site.removePods(set);
        kubernetes.put(statefulSets, { metadata: { name: set }, status: { readyReplicas: 0 } });
        stage.later(40_000, `${set} is back`, () => sync(set));
        return set;
      },
      "old claim mounted by hand"() {
        const claim = oldClaim();
        if (!claim || podsOf(site).includes("rescue")) return undefined;
        site.addPod("rescue", [claim]);
        stage.later(60_000, `${claim} is unmounted`, () => kubernetes.remove(pods, "rescue"));
        return claim;
      },
      "old claim named by a workload with no pod"() {
        if (namedByWorkload) return undefined;
        const claimName = (namedByWorkload = oldClaim());
        if (!claimName) return undefined;
        const template = { spec: { volumes: [{ persistentVolumeClaim: { claimName } }] } };
        kubernetes.put(deployments, { metadata: { name: "export" }, spec: { replicas: 0, template } });
        stage.later(600_000, `nothing names ${claimName}`, () => {
          kubernetes.remove(deployments, "export");
          namedByWorkload = undefined;
        });
        return claimName;
      },
      "claim made by hand"() {
        site.addClaim(handMade);
        return handMade;
      },
      "pinned revision deleted by hand"() {
        const set = dice.pick(
          site.sets().filter((each) => retiredAt.has(each) && isPinned(statefulSets, each)),
        );
        const own = site.claims().filter((claim) => claim.includes(`-${set}-`));
        // Reknit can know of the annotation only if it has had the time to pass it on.
        if (!set || !own.every((claim) => isPinned(claims, claim))) return undefined;
        for (const claim of own) keptClaims.add(claim);
        kubernetes.remove(statefulSets, set);
        return set;
      },
      "old revision pinned"() {
        const set = dice.pick(history());
        if (set) site.annotate(statefulSets, set, { [keep]: "true" });
        return set;
      },
      "rival deletes an old revision"() {
        const set = dice.pick(history());
        if (set) kubernetes.remove(statefulSets, set);
        return set;
      },
    },
    tick() {},
    check() {
      if (!claimsBefore) return;
      const left = site.claims();
      const taken = claimsBefore.claims.find(
        (claim) => claim.includes(`-${claimsBefore!.set}-`) && !left.includes(claim),
      );
      if (taken) stage.foul("nothing in use is deleted", `${taken} went with its StatefulSet`);
      claimsBefore = undefined;
    },
    harmOf: ({ verb, kind, name = "" }) => verb === "delete" && harmOfDeleting(kind, name),
    isWhole: () =>
      history().length <= policy.revisionHistoryLimit &&
      (!policy.deleteVolumes ||
        site.claims().every((claim) => isUsed(claim) || claim === handMade || isPinned(claims, claim))),
  };
}
