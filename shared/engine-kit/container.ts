import type { Pod } from "../kubernetes/objects.ts";

/** The name of the container that declares one of the server's ports. A sidecar says nothing about the server. */
export function containerWithPort(pod: Pod, ...ports: (number | undefined)[]): string | undefined {
  return pod.spec.containers.find((container) =>
    container.ports.some(({ containerPort }) => ports.includes(containerPort)),
  )?.name;
}
