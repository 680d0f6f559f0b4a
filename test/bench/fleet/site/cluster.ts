import { services } from "../../../../shared/kubernetes/resources.ts";
import { redisWorkloads } from "../../../lab/redis/manifests.ts";
import type { RawObject } from "../../../models/kubernetes.ts";
import { redisNames, redisSite, sentinelNames } from "../../../models/redis-site.ts";
import { follow, promote } from "../../../models/redis.ts";
import { recorded } from "../../../shared/forwarder/objects.ts";

interface Fields {
  metadata: { labels: { component: string } };
  spec: { template?: Fields };
  status: { podIP: string; conditions: { type: string }[]; containerStatuses: object[] };
}

const realPod = recorded("sentinel-drained")[0]!.object as unknown as Fields;
const [, redis, sentinel] = redisWorkloads("redis:8") as Fields[];
const podSpecs = { redis: redis!.spec.template!.spec, sentinel: sentinel!.spec.template!.spec };

/** Three Redis servers and three sentinels, whole, on the models that the simulation uses. */
export function wholeCluster() {
  const model = redisSite();
  const master = model.endpoint("redis-0");
  const sentinels = [...sentinelNames];
  let made = 0;
  promote(model.redis("redis-0"), model.network);
  model.write("redis-0", "key");
  for (const name of redisNames.slice(1)) follow(model.redis(name), master, model.network);
  for (const name of sentinels) model.group(name).master = master;
  model.settle();
  model.advance(3_600_000);
  model.kubernetes.put(services, {
    metadata: { name: "headless" },
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: { component: "redis" } },
  });

  return {
    ...model,
    deleteSentinel() {
      const name = sentinels.shift()!;
      const endpoint = model.endpoint(name);
      model.stop(name);
      for (const other of sentinels) model.group(other).peers.delete(endpoint);
    },
    /** Runs a blank one, and gives a test of whether it follows the master. */
    startSentinel() {
      const name = `sentinel-${(made += 1)}`;
      sentinels.push(name);
      model.start(name);
      return () => model.sentinel(name).group?.master === master;
    },
  };
}

export type Cluster = ReturnType<typeof wholeCluster>;

/** The models' objects are bare. These have the fields of real ones, and cost as much to read. */
export function fullSize(object: RawObject, namespace: string) {
  const { metadata, spec, status } = object as unknown as Fields;
  // Every model has the same UIDs, and a cluster's UID decides in which minute it is audited.
  const uid = `${namespace}-${String(object.metadata["uid"])}`;
  const named = { ...object, metadata: { ...metadata, namespace, uid } };
  if (spec?.template) {
    const template = { ...spec.template, spec: podSpecs[spec.template.metadata.labels.component] };
    return { ...named, spec: { ...spec, template } };
  }
  if (object.kind !== "Pod") return named;
  const name = metadata.labels.component;
  const ready = realPod.status.conditions.find(({ type }) => type === "Ready");
  return {
    ...named,
    spec: { ...realPod.spec, ...podSpecs[name], ...spec },
    status: {
      ...realPod.status,
      ...status,
      podIPs: [{ ip: status.podIP }],
      conditions: [
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
      ].map((type) => ({ ...ready, type, status: "True" })),
      containerStatuses: [{ ...realPod.status.containerStatuses[0], name }],
    },
  };
}

/** About as long as a real one, which lists the images that it holds. */
const images = Array.from({ length: 20 }, (_, index) => ({
  names: [`image-${index}@sha256:${"0".repeat(140)}`],
  sizeBytes: 1,
}));

export function nodeText(name: string) {
  return JSON.stringify({
    kind: "Node",
    metadata: { name },
    status: { conditions: [{ type: "Ready", status: "True" }], images },
  });
}
