import * as z from "zod";
import { listNames } from "../../base/list-names.ts";
import { valueOf } from "../../engine-kit/answer.ts";
import { defineRisks, type Verdict } from "../../engine-kit/audit/catalogue.ts";
import type { Audit, AuditedGroup, Chart, ServerSettings } from "../../engine-kit/audit/contract.ts";
import { orUnknown } from "../../engine-kit/read-group.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { withoutOrdinal } from "../../kubernetes/pod-state.ts";
import type { MongoClient, Open } from "./client.ts";
import { isBitnami, isMeantAsArbiter } from "./makers.ts";
import type { Memory, Seen } from "./snapshot.ts";
import type { MongodbSpec } from "./spec.ts";

const risk = defineRisks({
  ArbiterInPlaceOfCopy: {
    harm: "With one data member down, majority writes would hang, and other writes would have a single copy.",
    advice: "Replace the arbiter with a member that holds data.",
  },
  WritesAcknowledgedAlone: {
    harm: "A failover would roll back writes that clients were told had succeeded.",
    advice: 'Have clients ask for w: "majority", or make that the default with setDefaultRWConcern.',
  },
});

const bitnami: Chart = {
  name: "Bitnami mongodb",
  made: isBitnami,
  values: {
    OneNode: "podAntiAffinityPreset=hard",
    OneZone: "topologySpreadConstraints",
    NoDisruptionBudget: "pdb.create=true",
    NoVolume: "persistence.enabled=true",
    TooFewVoters: "replicaCount=3,arbiter.enabled=false",
    ArbiterInPlaceOfCopy: "replicaCount=3,arbiter.enabled=false",
  },
};

export function auditOver(open: Open): Audit<MongodbSpec, Seen, Memory> {
  return {
    risks: risk,
    charts: [bitnami],
    groups: ({ seen }) => groupsOf(seen),
    wrongPassword: /^error 18:/,
    judge: ({ seen }) => arbiterRisks(seen),
    servers: {
      codes: ["WritesAcknowledgedAlone"],
      ask: async (context, pod) => (await orUnknown(readDisk(await open(context, pod)))) ?? {},
      judge: ({ seen }) =>
        Object.values(seen.servers).some((answer) => valueOf(answer)?.acknowledgesAlone)
          ? [risk("WritesAcknowledgedAlone", "The default write concern is w: 1.")]
          : [],
    },
  };
}

function isArbiter({ metadata }: Pod, { servers }: Seen): boolean {
  const server = valueOf(servers[metadata.name]);
  return server ? server.state === "ARBITER" : isMeantAsArbiter(metadata);
}

function groupsOf(seen: Seen): AuditedGroup[] {
  const { group, servers: answers } = seen;
  const pods = group.pods.filter((pod) => !isArbiter(pod, seen));
  const members = { title: "members", group, answers, voters: {} };
  if (pods.length === group.pods.length) return [{ ...members, holdsData: true }];
  const makers = pods.map(({ metadata }) => withoutOrdinal(metadata.name));
  const statefulSets = group.statefulSets.filter(({ metadata }) => makers.includes(metadata.name));
  return [
    members,
    { title: "data members", group: { pods, statefulSets, deployments: [] }, answers, holdsData: true },
  ];
}

function arbiterRisks(seen: Seen): Verdict[] {
  const { pods } = seen.group;
  const arbiters = pods.filter((pod) => isArbiter(pod, seen)).map(({ metadata }) => metadata.name);
  const canSpareOne = pods.length - arbiters.length > Math.floor(pods.length / 2) + 1;
  if (arbiters.length === 0 || canSpareOne) return [];
  return [risk("ArbiterInPlaceOfCopy", `The vote of ${listNames(arbiters)} comes with no copy of the data.`)];
}

const diskSchema = z.object({ fsUsedSize: z.number(), fsTotalSize: z.number() });

async function readDisk(client: MongoClient): Promise<ServerSettings> {
  const { fsUsedSize, fsTotalSize } = diskSchema.parse(await client.command({ dbStats: 1 }));
  return { usedBytes: fsUsedSize, capacityBytes: fsTotalSize };
}
