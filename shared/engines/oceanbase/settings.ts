import * as z from "zod";
import { Stale } from "../../base/errors.ts";
import { metadataSchema, type Pod } from "../../kubernetes/objects.ts";
import { parseQuantity } from "../../kubernetes/quantity.ts";
import { pods } from "../../kubernetes/resources.ts";
import { serverContainerOf } from "./container.ts";
import type { OceanbaseContext, Settings } from "./snapshot.ts";

const gibibyte = 2 ** 30;

const sizeSchema = z.object({ cpu: z.coerce.string().optional(), memory: z.coerce.string().optional() });
const containerSchema = z.object({
  name: z.string(),
  env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]),
  resources: z.object({ limits: sizeSchema.optional(), requests: sizeSchema.optional() }).default({}),
});

// A pod's environment can hold secrets, so it is read apart, and only three variables go further.
const podSpecs = {
  ...pods,
  schema: z.object({
    metadata: metadataSchema,
    spec: z.object({ containers: z.array(containerSchema).default([]) }).prefault({}),
  }),
};

/** Gives a way to look up each pod's settings. It throws Stale for a pod that this read did not find. */
export async function readSettings({
  kubernetes,
  cluster,
  spec,
}: OceanbaseContext): Promise<(pod: Pod) => Settings> {
  const found = await kubernetes.list(podSpecs, {
    namespace: cluster.namespace,
    selector: spec.servers.selector,
  });
  const byName = new Map(found.map((pod) => [pod.metadata.name, pod]));
  return (pod) => {
    const same = byName.get(pod.metadata.name);
    if (same?.metadata.uid !== pod.metadata.uid) throw new Stale("the pods changed while they were read");
    const container = same.spec.containers.find(({ name }) => name === serverContainerOf(pod, spec));
    return container ? settingsOf(container) : {};
  };
}

function settingsOf({ env, resources }: z.infer<typeof containerSchema>): Settings {
  const variable = (wanted: string): string | undefined => env.find(({ name }) => name === wanted)?.value;
  const { cpu, memory } = { ...resources.requests, ...resources.limits };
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
