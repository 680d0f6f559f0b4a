import { expect } from "vitest";
import { claims } from "../../../../shared/kubernetes/resources.ts";
import { oceanbaseModel, type PodOptions } from "../../../models/oceanbase.ts";

export type Model = ReturnType<typeof oceanbaseModel>;

export const names = ["ob-1", "ob-2", "ob-3"];

export const bootstrapOf = (...hosts: number[]) =>
  `ALTER SYSTEM BOOTSTRAP ${hosts.map((host, index) => `ZONE 'zone${index + 1}' SERVER '10.0.0.${host}:2882'`).join(", ")}`;

/** Three new pods, at 10.0.0.1 to 3. */
export function freshPods(spec: object = {}, options: PodOptions = {}) {
  const ob = oceanbaseModel(spec);
  for (const name of names) ob.runPod(name, options);
  return ob;
}

/** Started and answering: the next pass bootstraps. */
export async function blankServers(spec: object = {}) {
  const ob = freshPods(spec);
  await ob.pass();
  await ob.elapse(30);
  return ob;
}

export async function formedCluster(spec: object = {}) {
  const ob = freshPods(spec);
  await ob.runPassesFor(120);
  expect(ob.state()).toBe("Healthy");
  ob.ledger.length = 0;
  return ob;
}

export function terminateClaim(ob: Model, name: string) {
  ob.kubernetes.put(claims, { metadata: { name, deletionTimestamp: "2026-01-01T00:00:00Z" } });
}

export const deletions = (ob: Model) => ob.kubernetes.writes.filter(({ verb }) => verb === "delete");
export const isReady = (ob: Model) =>
  ob.status().conditions?.find(({ type }) => type === "Ready")?.status === "True";
