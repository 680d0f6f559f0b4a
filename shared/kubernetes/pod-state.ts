import type { Pod, StatefulSet } from "./objects.ts";

const numberedName = /^(.+)-(\d+)$/;

export function isFinished(pod: Pod): boolean {
  return pod.status.phase === "Succeeded" || pod.status.phase === "Failed";
}

export function isTerminating(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

/** Only live pods are members. A terminating one is not live, though its process may still run. */
export function isLive(pod: Pod): boolean {
  return !isFinished(pod) && !isTerminating(pod);
}

/** Live, with an address and a running container: worth a probe, whether Ready or not. */
export function isRunning(pod: Pod): boolean {
  return (
    isLive(pod) &&
    Boolean(pod.status.podIP) &&
    pod.status.containerStatuses.some(({ state }) => state.running)
  );
}

export function isReady(pod: Pod): boolean {
  return pod.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

/** The phase, with the scheduler's or the kubelet's reason: "Pending (0/3 nodes are available…)". */
export function describePod(pod: Pod): string {
  if (isTerminating(pod)) return "Terminating";
  const { phase, reason, conditions, initContainerStatuses, containerStatuses } = pod.status;
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const waiting = [...initContainerStatuses, ...containerStatuses].find(({ state }) => state.waiting)?.state
    .waiting;
  const cause =
    unscheduled?.message ?? [waiting?.reason ?? reason, waiting?.message].filter(Boolean).join(": ");
  return cause ? `${phase} (${cause})` : phase;
}

/** A pod that is not a StatefulSet's sorts last. */
export function ordinalOf(podName: string): number {
  return Number(numberedName.exec(podName)?.[2] ?? Number.MAX_SAFE_INTEGER);
}

/** The StatefulSet's name in a pod's, or `<template>-<set>` in a claim's. Nothing if it ends in no ordinal. */
export function withoutOrdinal(name: string): string | undefined {
  return numberedName.exec(name)?.[1];
}

export function wantedPodNames({ metadata, spec }: StatefulSet): string[] {
  const first = spec.ordinals?.start ?? 0;
  const names: string[] = [];
  for (let index = 0; index < spec.replicas; index += 1) names.push(`${metadata.name}-${first + index}`);
  return names;
}

/** Whether it has a preStop hook that does more than wait, such as a chart's own failover. */
export function hasPreStopWork({ spec }: Pod): boolean {
  return spec.containers.some(({ lifecycle }) => lifecycle?.preStop && !lifecycle.preStop.sleep);
}
