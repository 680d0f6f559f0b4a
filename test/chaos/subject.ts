import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import type { PodSummary } from "../lab/sandbox/pods.ts";
import type { Sandbox } from "../lab/sandbox/sandbox.ts";
import type { Engine } from "./engines.ts";
import type { Loss } from "./judge/losses.ts";
import type { Span } from "./judge/outages.ts";
import type { Role } from "./schedule.ts";

export type Cast = Partial<Record<Role, PodSummary>>;

/** A database cluster under test, with a client writing to it. */
export interface Subject {
  name: string;
  engine: Engine;
  lab: Sandbox;
  /** The name of its StatefulCluster. The twin has none. */
  resource?: string;
  /** Waits for it to form, and starts the client. */
  begin(): Promise<void>;
  /** Asks the servers, never Reknit. Rejects with what is amiss, unless it is whole and takes writes. */
  whole(): Promise<Cast>;
  /** The acknowledged writes that the whole cluster lacks. Each is given only once. */
  audit(): Promise<Loss[]>;
  /** What a person does when there is no plan to approve. Gives the writes that it is then without. */
  mendByHand(): Promise<Loss[]>;
  acknowledged(): number;
  /** When the client could not write. */
  outages(): Span[];
  stop(): void;
}

/** Reknit can protect only a cluster that it has seen whole. */
export async function untilAdopted(lab: Sandbox, name: string) {
  await lab.until("Reknit finds it ready", async () => {
    const cluster = await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name });
    return cluster?.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  });
}

/** Servers can all look well and still take no write. */
export async function insistOnWrites({ lab, acknowledged }: Pick<Subject, "lab" | "acknowledged">) {
  const before = acknowledged();
  await lab.until("the client's writes are acknowledged", () => acknowledged() > before, 3000);
}
