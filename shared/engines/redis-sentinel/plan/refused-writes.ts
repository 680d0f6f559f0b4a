import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { describeRefusal, type Refusal } from "../../../engine-kit/redis/refusals.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { about } from "./steps.ts";
import type { Redis, View } from "./view.ts";

// A master that refuses writes is never replaced for it. A replica has the same data and the same limits, and where
// only the master's disk has failed, Sentinel fails over by itself.

export function refusedWrites(view: View, master: Redis): PlanPart {
  // The replicas come first, because one that cannot save exits when it is sent a write.
  return merge(...view.replicas.map(ofReplica), ofMaster(master));
}

/** Whether the sentinels take it for down because of this, and not for a fault of their own. */
export function failsSentinelsPing({ refusesWrites }: Redis): boolean {
  return hasDiskError(refusesWrites) || ["paused", "protected"].includes(refusesWrites?.cause ?? "");
}

function hasDiskError(refusal?: Refusal): boolean {
  return refusal?.cause === "snapshot" || refusal?.cause === "append-only-file";
}

function ofMaster(master: Redis): PlanPart {
  if (!master.refusesWrites) return {};
  const message = `The master ${master.name} refuses writes: ${describeRefusal(master.refusesWrites)}.`;
  return { findings: [finding("WritesRefused", message, about(master))], repairs: mend(master) };
}

function ofReplica(replica: Redis): PlanPart {
  const { name, refusesWrites } = replica;
  if (!refusesWrites || !hasDiskError(refusesWrites)) return {};
  const message = `Sentinel will not promote the replica ${name}: ${describeRefusal(refusesWrites)}.`;
  return { findings: [finding("ReplicaCannotSave", message, about(replica))], repairs: mend(replica) };
}

function mend(server: Redis): Repair[] {
  const { name, runId, refusesWrites: refusal } = server;
  const send = (verb: "save" | "unpause", reason: string): Command[] => [
    { verb, ...about(server), reason, runId },
  ];
  if (refusal?.cause === "snapshot" && !refusal.retrying) {
    // Redis tries again only once a save rule is due, and that takes writes, which it refuses.
    return [{ id: `save/${name}`, actions: send("save", "Only a snapshot that succeeds clears the error.") }];
  }
  if (refusal?.cause !== "paused") return [];
  const risk = `Someone may have paused ${name} on purpose, as for a migration. Its clients' writes will go through.`;
  return [
    { id: `unpause/${name}`, process: runId, risk, actions: send("unpause", "Its writes are paused.") },
  ];
}
