import type { WorldName } from "./rota.ts";

/** A safety rule, as the source text that enforces it and what stands there without it. */
export interface Rule {
  file: string;
  text: string;
  without: string;
  /** Where its absence shows. */
  world: WorldName;
  /** One that has caught it. It is tried first, which only saves time. */
  seed: number;
}

const redis = "shared/engines/redis-sentinel";
const redisCluster = "shared/engines/redis-cluster";
const mysql = "shared/engines/mysql-group-replication";
const mongodb = "shared/engines/mongodb/plan";
const notReadyIsNoProof = {
  file: "shared/engine-kit/dead-nodes.ts",
  text: "Boolean(node?.outOfService ?? node?.deleted)",
  without: "node?.ready === false",
};

export const rules: Record<string, Rule> = {
  pause: {
    file: "shared/reconcile/guard.ts",
    text: "if (policy.paused)",
    without: "if (false)",
    world: "cassandra",
    seed: 23,
  },
  "observe-mode": {
    file: "shared/reconcile/guard.ts",
    text: 'if (policy.mode === "observe")',
    without: "if (false)",
    world: "cassandra",
    seed: 10,
  },
  "risk-needs-approval": {
    file: "shared/reconcile/guard.ts",
    text: "if (repair.risk !== undefined) return true;",
    without: "",
    world: "redis",
    seed: 29,
  },
  "patch-precondition": {
    file: "shared/reconcile/apply.ts",
    text: "{ uid, resourceVersion, labels, annotations }",
    without: "{ labels, annotations }",
    world: "cassandra",
    seed: 7,
  },
  "pause-waits-for-the-pass": {
    file: "shared/reconcile/pause.ts",
    text: "pausedAt + specTrustedMs + actionTimeoutMs",
    without: "pausedAt",
    world: "oceanbase",
    seed: 142,
  },
  "outage-pages": {
    file: "shared/reconcile/outage.ts",
    text: "if (!down || since === undefined) return [];",
    without: "return [];",
    world: "oceanbase",
    seed: 6,
  },
  "short-outage-does-not-page": {
    file: "shared/reconcile/outage.ts",
    text: "elapsed(since, now) < pageAfterMs &&",
    without: "false &&",
    world: "cassandra",
    seed: 3,
  },
  "site-page-stands": {
    file: "shared/fleet/sweep/site.ts",
    text: "!sweep.standsBy?.(site) &&",
    without: "false &&",
    world: "mysql",
    seed: 134,
  },
  "loss-is-not-whole-again": {
    file: "shared/reconcile/announce.ts",
    text: "lostWrites: lost || undefined",
    without: "lostWrites: undefined",
    world: "redis",
    seed: 9,
  },
  "lock-excludes": {
    file: "shared/adapters/local/lock.ts",
    text: "if (!free || ",
    without: "if (",
    world: "cassandra",
    seed: 3,
  },
  "redis-checks-before-command": {
    file: "shared/base/errors.ts",
    text: "if (!holds) throw",
    without: "if (false) throw",
    world: "redis",
    seed: 808,
  },
  "redis-furthest-ahead": {
    file: `${redis}/plan/copies.ts`,
    text: "replicas.every((b) => covers(view, a, b))",
    without: "true",
    world: "redis",
    seed: 168,
  },
  "redis-fences-stale-master": {
    file: `${redis}/plan/protect.ts`,
    text: "...stale.map((master) => fence(master, reason)),",
    without: "",
    world: "redis",
    seed: 179,
  },
  "redis-reports-loss": {
    file: `${redis}/plan/keep-whole.ts`,
    text: "losses: [...losses, ...lossesOfOthers(view, master)],",
    without: "",
    world: "redis",
    seed: 156,
  },
  "silent-node-is-no-proof": {
    file: "shared/engine-kit/dead-nodes.ts",
    text: "const { nodes, nodeFacts } = seen;",
    without: "const nodes = {}, nodeFacts = {};",
    world: "redis",
    seed: 26,
  },
  "redis-not-ready-is-no-proof": { ...notReadyIsNoProof, world: "redis", seed: 438 },
  "mysql-not-ready-is-no-proof": { ...notReadyIsNoProof, world: "mysql", seed: 56 },
  "mysql-sees-every-member": {
    file: `${mysql}/plan/outage.ts`,
    text: "if (missing.length === 0) return undefined;",
    without: "return undefined;",
    world: "mysql",
    seed: 35,
  },
  "mysql-most-complete-member": {
    file: `${mysql}/plan/members.ts`,
    text: "isSubset(holds, member.holds)",
    without: "true",
    world: "mysql",
    seed: 5,
  },
  "mysql-no-empty-restart": {
    file: `${mysql}/plan/outage.ts`,
    text: "? dataLost(",
    without: "? void dataLost(",
    world: "mysql",
    seed: 28,
  },
  "mysql-stops-only-a-hung-group": {
    file: `${mysql}/plan/hung.ts`,
    text: "memory.stall?.signs === signs",
    without: "memory.stall",
    world: "mysql",
    seed: 469,
  },
  "oceanbase-formed-once": {
    file: "shared/engine-kit/newly-made.ts",
    text: "pods.length > 0 && pods.every(isFirst)",
    without: "true",
    world: "oceanbase",
    seed: 462,
  },
  "oceanbase-one-bootstrap": {
    file: "shared/engines/oceanbase/plan.ts",
    text: "if (attempt && mayBeRunning(",
    without: "if (false && mayBeRunning(",
    world: "oceanbase",
    seed: 2,
  },
  "cassandra-no-empty-seed": {
    file: "shared/engines/cassandra/plan/seeds.ts",
    text: 'isNewRing && !addedLater(pod) ? "founding"',
    without: 'true ? "serving"',
    world: "cassandra",
    seed: 7,
  },
  "emqx-wanted-node-stays": {
    file: "shared/engines/emqx/plan.ts",
    text: "seen.wantedPods.includes(name.pod)",
    without: "false",
    world: "emqx",
    seed: 264,
  },
  "retention-spares-mounted": {
    file: "shared/engines/retention/plan/rules.ts",
    text: " || mounted.has(metadata.name)",
    without: "",
    world: "retention",
    seed: 175,
  },
  "retention-spares-named": {
    file: "shared/engines/retention/plan/rules.ts",
    text: "if (referred.has(metadata.name))",
    without: "if (false)",
    world: "retention",
    seed: 815,
  },
  "retention-needs-proof": {
    file: "shared/engines/retention/plan/rules.ts",
    text: "if (!isMadeByRevision(claim, revision, facts))",
    without: "if (false)",
    world: "retention",
    seed: 75,
  },
  "retention-needs-ready-revision": {
    file: "shared/engines/retention/plan/rules.ts",
    text: "if (!someRevisionIsReady)",
    without: "if (false)",
    world: "retention",
    seed: 235,
  },
  "retention-no-cascade": {
    file: "shared/engines/retention/plan/rules.ts",
    text: "return couldCascade ?",
    without: "return false ?",
    world: "retention",
    seed: 5,
  },
  "retention-grace-period": {
    file: "shared/engines/retention/plan/grace.ts",
    text: " && graceLeftMs(judged, snapshot) <= 0",
    without: "",
    world: "retention",
    seed: 5,
  },
  "retention-reads-again": {
    file: "shared/engines/retention/concern.ts",
    text: 'if (change.verb !== "delete") return;',
    without: "return;",
    world: "retention",
    seed: 1795,
  },
  "mongodb-force-needs-a-witness-of-each-write": {
    file: `${mongodb}/force.ts`,
    text: "unaccounted < writeMajority &&",
    without: "",
    world: "mongodb",
    seed: 13,
  },
  "mongodb-initiation-asks-beside-old-data": {
    file: `${mongodb}/initiate.ts`,
    text: "const risk = riskOfInitiating(others, situation);",
    without: "const risk = undefined;",
    world: "mongodb",
    seed: 309,
  },
  "mongodb-resync-needs-approval": {
    file: `${mongodb}/health.ts`,
    text: "if (hasBegun)",
    without: "if (true)",
    world: "mongodb",
    seed: 80,
  },
  "mongodb-stalled-commits-are-an-outage": {
    file: `${mongodb}/health.ts`,
    text: "!awaitsFirstCommit && commitLagSeconds <= commitLimitSeconds",
    without: "commitLagSeconds >= 0",
    world: "mongodb",
    seed: 266,
  },
  "cluster-rescue": {
    file: `${redisCluster}/plan/shards.ts`,
    text: "repairs: state.copy ? [rescue(state.master, state.copy, view)] : []",
    without: "repairs: []",
    world: "redis-cluster",
    seed: 269,
  },
  "cluster-proof-of-death": {
    file: `${redisCluster}/plan/fate.ts`,
    text: 'if (!kubeletSaysSo && !nodeVouches(sighting, view)) return "unknown";',
    without: "",
    world: "redis-cluster",
    seed: 4,
  },
  "cluster-replica-kept-up": {
    file: `${redisCluster}/plan/shards.ts`,
    text: "if (!sighting || !isBest)",
    without: "if (!sighting)",
    world: "redis-cluster",
    seed: 182,
  },
};

export function takeOut({ file, text, without }: Rule, source: string) {
  const [before, after, ...more] = source.split(text);
  if (after === undefined || more.length > 0)
    throw new Error(`${file} must contain this exactly once: ${text}`);
  return `${before}${without}${after}`;
}
