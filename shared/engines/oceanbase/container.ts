import { containerWithPort } from "../../engine-kit/container.ts";
import { portsOf } from "../../kubernetes/declared.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import type { Process } from "./snapshot.ts";
import { type OceanbaseSpec, sqlPortOf } from "./spec.ts";

const usualAgentPort = 19_001;

export function agentPortOf(pod: Pod, spec: OceanbaseSpec): number | undefined {
  const declared = portsOf(pod).find(
    ({ name, containerPort }) => name === "cable" || containerPort === usualAgentPort,
  );
  return spec.agent.port ?? declared?.containerPort;
}

export function serverContainerOf(pod: Pod, spec: OceanbaseSpec): string | undefined {
  return containerWithPort(pod, sqlPortOf(spec), agentPortOf(pod, spec)) ?? pod.spec.containers[0]?.name;
}

export function serverStatusOf(
  pod: Pod,
  spec: OceanbaseSpec,
): Pod["status"]["containerStatuses"][number] | undefined {
  const container = serverContainerOf(pod, spec);
  return pod.status.containerStatuses.find(({ name }) => name === container);
}

export function processOf(pod: Pod, spec: OceanbaseSpec): Process {
  const { name, uid } = pod.metadata;
  return { pod: name, uid, restarts: serverStatusOf(pod, spec)?.restartCount ?? 0 };
}

export function isSameProcess(a: Process, b: Process): boolean {
  return a.uid === b.uid && a.restarts === b.restarts;
}
