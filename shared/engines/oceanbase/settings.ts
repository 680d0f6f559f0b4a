import { Stale } from "../../base/errors.ts";
import { type ContainerSpec, podSpecs } from "../../engine-kit/pod-specs.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { parseQuantity } from "../../kubernetes/quantity.ts";
import { serverContainerOf } from "./container.ts";
import type { OceanbaseContext, Settings } from "./snapshot.ts";

const gibibyte = 2 ** 30;

/** Gives a way to look up each pod's settings. It throws Stale for a pod that this read did not find. */
export async function readSettings(context: OceanbaseContext): Promise<(pod: Pod) => Settings> {
  const { kubernetes, cluster, spec } = context;
  const query = { namespace: cluster.namespace, selector: spec.servers.selector };
  const found = await kubernetes.list(podSpecs, query);
  const byName = new Map(found.map((pod) => [pod.metadata.name, pod]));
  return (pod) => {
    const same = byName.get(pod.metadata.name);
    if (same?.metadata.uid !== pod.metadata.uid) throw new Stale("the pods changed while they were read");
    const container = same.spec.containers.find(({ name }) => name === serverContainerOf(pod, spec));
    return container ? settingsOf(container) : {};
  };
}

function settingsOf({ env, resources }: ContainerSpec): Settings {
  const variable = (wanted: string): string | undefined => env?.find(({ name }) => name === wanted)?.value;
  const { cpu, memory } = { ...resources?.requests, ...resources?.limits };
  return {
    zone: variable("ZONE_NAME"),
    host: variable("STANDALONE") === undefined ? variable("SVC_IP") : "127.0.0.1",
    cpu: wholeUnits(cpu, 1),
    memoryGiB: wholeUnits(memory, gibibyte),
  };
}

/** The agent takes whole numbers above zero. */
function wholeUnits(quantity: string | undefined, unit: number): number | undefined {
  if (quantity === undefined) return undefined;
  return Math.max(1, Math.floor(parseQuantity(quantity) / unit));
}
