import type { Pod } from "../kubernetes/objects.ts";
import { isFinished, isLive } from "../kubernetes/pod-state.ts";

/** The name of the container that declares one of the server's ports. A sidecar says nothing about the server. */
export function containerWithPort(pod: Pod, ...ports: (number | undefined)[]): string | undefined {
  return pod.spec.containers.find((container) =>
    container.ports.some(({ containerPort }) => ports.includes(containerPort)),
  )?.name;
}

/** In a shared pod, the server's container is known by its port. If none declares the port, it may be any of them. */
function containersOf(pod: Pod, port: number): Pod["status"]["containerStatuses"] {
  const own = containerWithPort(pod, port);
  return pod.status.containerStatuses.filter(({ name }) => own === undefined || own === name);
}

/** Whether the server's own container runs, as far as Kubernetes knows. */
export function containerRuns(pod: Pod, port: number): boolean {
  return !isFinished(pod) && containersOf(pod, port).some(({ state }) => state.running);
}

/** Whether the kubelet itself has reported that the server's container does not run. */
export function containerHasStopped(pod: Pod, port: number): boolean {
  const containers = containersOf(pod, port);
  return containers.length > 0 && containers.every(({ state }) => state.terminated ?? state.waiting);
}

/** Its container has just ended, and the kubelet is starting the next. */
export function isRestarting(pod: Pod, port: number): boolean {
  return (
    isLive(pod) && !containerRuns(pod, port) && containersOf(pod, port).some(({ state }) => state.terminated)
  );
}

/** It changes whenever the server's container restarts. */
export function containerIdOf(pod: Pod, port: number): string | undefined {
  const ids = containersOf(pod, port).flatMap(({ containerID }) => containerID ?? []);
  return ids.join(" ") || undefined;
}

/** A member that is worth a probe, whether Ready or not. */
export function serverRuns(pod: Pod, port: number): boolean {
  return isLive(pod) && Boolean(pod.status.podIP) && containerRuns(pod, port);
}
