import * as z from "zod";
import { listNames } from "../../base/list-names.ts";
import { budgetRisks } from "../../engine-kit/audit/budgets.ts";
import { commonRisk, defineRisks, type Verdict } from "../../engine-kit/audit/catalogue.ts";
import type {
  Audit,
  AuditedGroup,
  AuditedServer,
  AuditSnapshot,
  ServerSettings,
} from "../../engine-kit/audit/contract.ts";
import { placementRisks } from "../../engine-kit/audit/placement.ts";
import type { DialRedis, Reply } from "../../engine-kit/redis/client.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import { claimsMountedBy } from "../../kubernetes/declared.ts";
import { isBitnami, isOpstree } from "./makers.ts";
import { namesOf, type Server, viewOf } from "./plan/view.ts";
import { serversOf } from "./servers.ts";
import { describeSlots } from "./slots.ts";
import type { Memory, Seen } from "./snapshot.ts";
import type { RedisClusterSpec } from "./spec.ts";

const risk = defineRisks({
  ShardWithoutReplica: {
    harm: "If that master were lost, nothing could take its place, and by default the whole cluster would refuse writes.",
    advice: "Add a pod for each such shard. Reknit makes it a replica.",
  },
  MastersOnOneNode: {
    harm: "If that node were lost, the other masters could elect no replacement, and writes would wait for proof that it is dead.",
    advice: "Move masters to other nodes with reknit switchover --to, and give the pods a podAntiAffinity.",
  },
  NoAppendOnlyFile: {
    harm: "A master that crashes would come back empty or stale, and its replicas would follow it within seconds unless Reknit got there first.",
    advice:
      "Put appendonly yes in the configuration of every server. On a running one, use CONFIG SET first.",
  },
  IdNotKept: {
    harm: "A pod that is replaced would come back with its keys and a new id, and could not rejoin until it is emptied.",
    advice: "Set spec.storage.nodeConfVolume to true in the RedisCluster.",
  },
});

interface Settings extends ServerSettings {
  /** Left out if the server does not tell. */
  sendsPassword?: boolean;
}

type Snapshot = AuditSnapshot<RedisClusterSpec, Seen, Memory>;

const budget = "pdb.create=true,pdb.maxUnavailable=1";

export function auditOver(dial: DialRedis): Audit<RedisClusterSpec, Seen, Memory, Settings> {
  return {
    risks: risk,
    charts: [
      {
        name: "Bitnami",
        made: isBitnami,
        values: { NoDisruptionBudget: budget, BudgetTooLoose: budget, NoVolume: "persistence.enabled=true" },
      },
    ],
    groups: ({ seen }) => [{ title: "servers", group: seen.group, answers: seen.servers, holdsData: true }],
    wrongPassword: /WRONGPASS|invalid password/,
    judge: judgeShards,
    servers: {
      codes: ["ReplicasCannotAuthenticate"],
      async ask(context, pod) {
        return parseSettings(
          await serversOf(context, dial).send(pod, [
            ["INFO", "persistence"],
            ["CONFIG", "GET", "masterauth"],
          ]),
        );
      },
      judge: judgeLogins,
    },
  };
}

function parseSettings([info, password]: Reply[]): Settings {
  // A rewrite of the append-only file makes a new base before it removes the old one.
  const sizes = Array.from(
    z
      .string()
      .parse(valueOf(info))
      .matchAll(/^aof_(?:current|base)_size:(\d+)/gm),
  );
  const pair = z.object({ value: z.tuple([z.string(), z.string().nullable()]) }).safeParse(password)
    .data?.value;
  return {
    usedBytes: sizes.reduce((sum, [, size]) => sum + Number(size), 0),
    sendsPassword: pair && Boolean(pair[1]),
  };
}

function judgeLogins({ spec }: Snapshot, servers: AuditedServer<Settings>[]): Verdict[] {
  if (!spec.nodes.credentials || spec.nodes.credentials.username !== undefined) return [];
  if (servers.some(({ sendsPassword }) => sendsPassword === undefined))
    return commonRisk.unchecked("CONFIG GET is refused", "ReplicasCannotAuthenticate");
  const without = servers.filter(({ sendsPassword }) => !sendsPassword).map(({ pod }) => pod);
  return without.length > 0
    ? [commonRisk("ReplicasCannotAuthenticate", `${listNames(without)} has no masterauth.`)]
    : [];
}

/** The data is lost with one shard's servers, however many others there are. */
function judgeShards(snapshot: Snapshot): Verdict[] {
  const { shards, members, absent, group } = viewOf(snapshot);
  const raise = (code: Parameters<typeof risk>[0], names: string[], what: string): Verdict[] =>
    names.length > 0 ? [risk(code, `${listNames(names)} ${what}.`)] : [];
  const forgetful = group.pods.filter((pod) => {
    const claims = claimsMountedBy(pod);
    return (
      isOpstree(pod.metadata.labels) &&
      claims.length > 0 &&
      !claims.some((claim) => claim.startsWith("node-conf-"))
    );
  });
  const ofPods = raise(
    "IdNotKept",
    forgetful.map(({ metadata }) => metadata.name),
    "keeps its data on a volume, but not its nodes.conf",
  );
  if (absent.length > 0 || shards.length === 0) {
    const unchecked = risk.unchecked(
      "not every server answered",
      "ShardWithoutReplica",
      "MastersOnOneNode",
      "NoAppendOnlyFile",
    );
    return [...ofPods, ...unchecked];
  }

  const groupOf = (title: string, servers: Server[]): AuditedGroup => ({
    title,
    group: { pods: servers.map(({ pod }) => pod), statefulSets: [], deployments: [] },
    answers: {},
  });
  const masters = shards.flatMap(({ master }) => master ?? []);
  const perShard = shards.map(({ master, replicas, slots }) =>
    groupOf(`servers of slots ${describeSlots(slots)}`, [...(master ? [master] : []), ...replicas]),
  );
  const crowded = placementRisks({ ...groupOf("masters", masters), voters: {} }, snapshot.nodes);
  return [
    ...ofPods,
    ...raise(
      "ShardWithoutReplica",
      namesOf(shards.flatMap(({ master, replicas }) => (replicas.length === 0 && master) || [])),
      "has no replica",
    ),
    ...raise(
      "NoAppendOnlyFile",
      namesOf(members.filter(({ appendOnly }) => !appendOnly)),
      "has appendonly off",
    ),
    ...crowded.flatMap((verdict) =>
      verdict.kind === "raised" && verdict.code === "OneNode"
        ? risk("MastersOnOneNode", verdict.evidence)
        : [],
    ),
    ...perShard.flatMap((shard) => placementRisks(shard, snapshot.nodes)),
    ...budgetRisks(perShard, snapshot.budgets).filter(({ code }) => code === "BudgetTooLoose"),
  ];
}
