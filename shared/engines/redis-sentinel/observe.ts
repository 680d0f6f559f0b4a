import { isIP } from "node:net";
import { Stale } from "../../errors.ts";
import { seconds } from "../../spec/duration.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { isFinished, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import { coreEvents, pods, services } from "../../kubernetes/resources.ts";
import { matches } from "../../spec/selector.ts";
import { groupOf, orUnknown, readNodeReadiness, readPods, readWorkloads } from "../read-group.ts";
import { type Answers, askServers, hasWorkingMaster, statesIn } from "./ask-servers.ts";
import { isPlaceholder } from "./plan/addresses.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { Seen } from "./snapshot.ts";

const podNameLabel = "statefulset.kubernetes.io/pod-name";
/** Each one costs the API server a search, and one is enough to raise the alert. */
const mostIpsLookedUp = 8;

export async function observe(context: RedisContext, servers: Servers): Promise<Seen> {
  const { spec } = context;
  const began = Date.now();
  const [redisPods, sentinelPods, workloads, podServices] = await Promise.all([
    readPods(context, spec.redis.selector),
    readPods(context, spec.sentinel.selector),
    readWorkloads(context),
    readPodServices(context),
  ]);
  const redis = groupOf(redisPods, workloads, spec.redis.selector);
  const sentinel = groupOf(sentinelPods, workloads, spec.sentinel.selector);
  const listAgeMs = Date.now() - began;
  const [answers, evictions] = await Promise.all([
    askServers(context, servers, { redis: redis.pods, sentinel: sentinel.pods }),
    readEvictions(context, sentinel.pods.filter(isFinished)),
  ]);
  // A server is reached by its pod's name. One that started after a slow list may be in a new pod, at another address.
  if (statesIn(answers.redis).some(({ uptimeSeconds }) => seconds(uptimeSeconds + 1) < listAgeMs))
    throw new Stale("a Redis started after its pod was read");
  const ownIps = new Set([
    ...[...redis.pods, ...sentinel.pods].filter((pod) => !isFinished(pod)).map(({ status }) => status.podIP),
    ...podServices.map(({ clusterIP }) => clusterIP),
  ]);
  const strangers = ipsInContact(answers).filter((ip) => !ownIps.has(ip));
  const [foreignIps, nodes] = await Promise.all([
    keepForeign(context, strangers),
    lastMasterServes(context, answers) ? undefined : readNodeReadiness(context),
  ]);
  const ownPods = new Set([...redis.pods, ...sentinel.pods].map(({ metadata }) => metadata.name));
  const setNames = [...redis.statefulSets, ...sentinel.statefulSets].map(({ metadata }) => metadata.name);
  return {
    redis: { ...redis, answers: answers.redis },
    sentinel: { ...sentinel, answers: answers.sentinel },
    podServices: podServices.filter(
      ({ pod }) => ownPods.has(pod) || setNames.includes(withoutOrdinal(pod) ?? ""),
    ),
    evictions,
    foreignIps,
    nodes,
  };
}

/** Only when it does not may a plan need proof that it has ended. */
function lastMasterServes({ memory }: RedisContext, answers: Answers): boolean {
  const last = memory?.master;
  if (!last) return hasWorkingMaster(answers);
  const isMissed = statesIn(answers.sentinel).some(
    ({ group }) => group && !isPlaceholder(group.master) && group.master.health !== "up",
  );
  return (
    !isMissed && statesIn(answers.redis).some(({ runId, upstream }) => runId === last.runId && !upstream)
  );
}

async function readPodServices({ kubernetes, cluster }: RedisContext): Promise<Seen["podServices"]> {
  const found = await orUnknown(kubernetes.list(services, { namespace: cluster.namespace }));
  return (found ?? []).flatMap(({ metadata, spec }) => {
    const pod = spec.selector?.[podNameLabel];
    return pod === undefined ? [] : [{ name: metadata.name, clusterIP: spec.clusterIP, pod }];
  });
}

/** A kubelet eviction often leaves its reason only in an Event. Failing to read those must not stop the healing. */
async function readEvictions(
  { kubernetes, cluster }: RedisContext,
  finished: Pod[],
): Promise<Seen["evictions"]> {
  if (finished.length === 0) return {};
  const query = { namespace: cluster.namespace, fields: { reason: "Evicted" } };
  const events = await kubernetes.list(coreEvents, query).catch(() => []);
  return Object.fromEntries(
    finished.flatMap(({ metadata: { name, uid } }) => {
      const event = events.findLast(
        ({ involvedObject: about }) => about.name === name && (about.uid ?? uid) === uid,
      );
      return event?.message ? [[name, event.message]] : [];
    }),
  );
}

function ipsInContact({ redis, sentinel }: Answers): string[] {
  const contacts = statesIn(sentinel).flatMap(({ group }) =>
    group ? [group.master, ...group.replicas, ...group.peers] : [],
  );
  const addresses = [
    ...contacts.filter(({ health }) => health === "up"),
    ...statesIn(redis).flatMap(({ upstream }) => (upstream?.linked ? [upstream] : [])),
  ];
  const hosts = addresses.filter((address) => !isPlaceholder(address)).map(({ host }) => host);
  return [...new Set(hosts)].filter((host) => isIP(host) !== 0).toSorted();
}

async function keepForeign({ kubernetes, cluster, spec }: RedisContext, ips: string[]): Promise<string[]> {
  const { namespace } = cluster;
  const isOwn = ({ metadata }: Pod): boolean =>
    metadata.namespace === namespace &&
    [spec.redis, spec.sentinel].some(({ selector }) => matches(selector, metadata.labels));

  const foreign = ips.slice(0, mostIpsLookedUp).map(async (ip) => {
    const fields = { "status.podIP": ip };
    const holders =
      (await orUnknown(kubernetes.list(pods, { fields }))) ??
      (await orUnknown(kubernetes.list(pods, { namespace, fields }))) ??
      [];
    // Every pod on the host's network has its node's IP, which a server may announce for a host port or NodePort.
    return holders.some((pod) => !isFinished(pod) && !pod.spec.hostNetwork && !isOwn(pod)) ? [ip] : [];
  });
  return (await Promise.all(foreign)).flat();
}
