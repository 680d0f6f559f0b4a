import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { seconds } from "../../base/duration.ts";
import { Stale } from "../../base/errors.ts";
import { type Answer, valueOf } from "../../engine-kit/answer.ts";
import { containerRuns, isRestarting, serverRuns } from "../../engine-kit/container.ts";
import type { Group } from "../../engine-kit/group.ts";
import { readNodeReadiness, readNodes } from "../../engine-kit/nodes.ts";
import { probe } from "../../engine-kit/probe.ts";
import {
  groupOf,
  listRelevantOnceKnown,
  orUnknown,
  readPods,
  readWorkloads,
} from "../../engine-kit/read-group.ts";
import type { Pod, Service } from "../../kubernetes/objects.ts";
import { isFinished, isTerminating, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import { coreEvents, pods, services } from "../../kubernetes/resources.ts";
import { matches } from "../../model/selector.ts";
import { isPlaceholder } from "./address.ts";
import { withPauses } from "./find-pause.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { RedisState, Seen, SentinelState } from "./snapshot.ts";
import { type Part, portOf } from "./spec.ts";

const podNameLabel = "statefulset.kubernetes.io/pod-name";
/** Each IP costs the API server a search, and one is enough to raise the alert. */
const mostIpsLookedUp = 8;

export async function observe(context: RedisContext, servers: Servers): Promise<Seen> {
  const began = Date.now();
  const groups = readGroups(context);
  const [[redis, sentinel], podServices] = await Promise.all([groups, readPodServices(context, groups)]);
  const listAgeMs = Date.now() - began;
  const [answers, evictions, nodeFacts] = await Promise.all([
    askServers(context, servers, { redis: redis.pods, sentinel: sentinel.pods }),
    readEvictions(context, sentinel.pods.filter(isFinished)),
    readNodes(context, [...redis.pods, ...sentinel.pods], [context.memory.master?.node]),
  ]);
  // A server is reached by its pod's name. One that started after a slow list may be in a new pod, at another address.
  if (statesIn(answers.redis).some(({ uptimeSeconds }) => seconds(uptimeSeconds + 1) < listAgeMs))
    throw new Stale("a Redis started after its pod was read");
  const own = [...redis.pods, ...sentinel.pods];
  const ownIps = new Set([
    ...own.filter((pod) => !isFinished(pod)).map(({ status }) => status.podIP),
    ...podServices.map(({ clusterIP }) => clusterIP),
  ]);
  const otherIps = ipsInContact(answers).filter((ip) => !ownIps.has(ip));
  const [foreignIps, nodes] = await Promise.all([
    keepForeign(context, otherIps),
    lastMasterServes(context, answers) ? undefined : readNodeReadiness(context),
  ]);
  return {
    redis: { ...redis, answers: await withPauses(answers, servers) },
    sentinel: { ...sentinel, answers: answers.sentinel },
    podServices,
    evictions,
    foreignIps,
    nodes,
    nodeFacts,
  };
}

async function readGroups(context: RedisContext): Promise<[redis: Group, sentinel: Group]> {
  const { redis, sentinel } = context.spec;
  const [redisPods, sentinelPods, workloads] = await Promise.all([
    readPods(context, redis.selector),
    readPods(context, sentinel.selector),
    readWorkloads(context, redis.selector, sentinel.selector),
  ]);
  return [groupOf(redisPods, workloads, redis.selector), groupOf(sentinelPods, workloads, sentinel.selector)];
}

/** How long the others may still take once a new sentinel and its master have both answered. */
const stragglerMs = 75;
/** A blank sentinel that is older no longer cuts the wait short, so that a slow server is not passed over for ever. */
const newSentinelSeconds = 15;
/** How long a server that may not run at all gets once the others have answered. A refusal can take a second to come. */
const doubtfulMs = 20;
/** The same for the sentinel in a terminating master's pod, through which a preStop hook may be failing over. */
const sidecarMs = 500;

interface Answers {
  redis: Record<string, Answer<RedisState>>;
  sentinel: Record<string, Answer<SentinelState>>;
}

/** Asks every running server at once. A silent one does not keep a new sentinel waiting: it is left out. */
async function askServers(
  context: RedisContext,
  servers: Servers,
  pods: Record<Part, Pod[]>,
): Promise<Answers> {
  const answers: Answers = { redis: {}, sentinel: {} };
  let hurry: () => void;
  const hurried = new Promise<void>((resolve) => (hurry = resolve)).then(() => sleep(stragglerMs));

  // If it answers, it can hand its role over. If it refuses, it has ended.
  const isLeavingMaster = (pod: Pod, part: Part): boolean =>
    pod.metadata.name === context.memory?.master?.pod &&
    isTerminating(pod) &&
    containerRuns(pod, portOf(context.spec, part));

  function askEach<State>(
    part: Part,
    into: Record<string, Answer<State>>,
    read: (pod: string) => Promise<State>,
  ): Promise<void>[] {
    const running = pods[part].filter(
      (pod) =>
        serverRuns(pod, portOf(context.spec, part)) || (part === "redis" && isLeavingMaster(pod, part)),
    );
    return running.map(async ({ metadata: { name } }) => {
      into[name] = await probe(context, () => read(name));
      if (newSentinelWaits(answers)) hurry();
    });
  }

  const asking = [
    ...askEach("sentinel", answers.sentinel, (pod) => servers.readSentinel(pod)),
    ...askEach("redis", answers.redis, (pod) => servers.readRedis(pod)),
  ];
  const doubtful = pods.redis
    .filter((pod) => mayRunUnannounced(pod, portOf(context.spec, "redis")) && !isLeavingMaster(pod, "redis"))
    .map(async ({ metadata: { name } }) => {
      const answer = await probe(context, () => servers.readRedis(name));
      if (answer.kind === "answered") answers.redis[name] = answer;
    });
  const sidecars = pods.sentinel
    .filter((pod) => isLeavingMaster(pod, "sentinel"))
    .map(async ({ metadata: { name } }) => {
      answers.sentinel[name] = await probe(context, () => servers.readSentinel(name));
    });
  await Promise.race([Promise.all(asking), hurried]);
  if (doubtful.length > 0) await Promise.race([Promise.all(doubtful), sleep(doubtfulMs)]);
  if (sidecars.length > 0) await Promise.race([Promise.all(sidecars), sleep(sidecarMs)]);
  // A copy, since a server that was not waited for may still answer.
  return { redis: { ...answers.redis }, sentinel: { ...answers.sentinel } };
}

/**
 * Charts fail over as a master's pod terminates, and it runs on meanwhile. And the kubelet reports a restarted
 * container up to a second late. Either may be a master that takes writes, but its silence is no news.
 */
function mayRunUnannounced(pod: Pod, port: number): boolean {
  return isTerminating(pod) ? containerRuns(pod, port) : isRestarting(pod, port);
}

function statesIn<State>(answers: Record<string, Answer<State>>): State[] {
  return Object.values(answers).flatMap((answer) => valueOf(answer) ?? []);
}

function hasWorkingMaster({ redis }: Answers): boolean {
  return statesIn(redis).some(({ upstream, attachedReplicas }) => !upstream && attachedReplicas > 0);
}

function newSentinelWaits(answers: Answers): boolean {
  const isNew = ({ group, uptimeSeconds }: SentinelState): boolean =>
    uptimeSeconds < newSentinelSeconds && (!group || isPlaceholder(group.master));
  return hasWorkingMaster(answers) && statesIn(answers.sentinel).some(isNew);
}

/** While the last master serves, no plan needs proof that it has ended, so the nodes are not read. */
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

/** Picks the Services that lead to one pod of these groups, which need not exist now. */
function leadsToPodOf(groups: Group[]): (service: Service) => boolean {
  const podNames = new Set(groups.flatMap((group) => group.pods).map(({ metadata }) => metadata.name));
  const setNames = new Set(
    groups.flatMap((group) => group.statefulSets).map(({ metadata }) => metadata.name),
  );
  return ({ spec }) => {
    const pod = spec.selector?.[podNameLabel];
    return pod !== undefined && (podNames.has(pod) || setNames.has(withoutOrdinal(pod) ?? ""));
  };
}

async function readPodServices(
  context: RedisContext,
  groups: Promise<Group[]>,
): Promise<Seen["podServices"]> {
  const found = await orUnknown(listRelevantOnceKnown(context, services, () => groups.then(leadsToPodOf)));
  return (found ?? []).filter(leadsToPodOf(await groups)).flatMap(({ metadata, spec, status }) => {
    const pod = spec.selector?.[podNameLabel];
    const balancers = (status?.loadBalancer?.ingress ?? []).flatMap(
      ({ ip, hostname }) => ip ?? hostname ?? [],
    );
    const outsideHosts = [...balancers, ...(spec.externalIPs ?? [])];
    const nodePorts = spec.ports.flatMap(({ nodePort }) => nodePort ?? []);
    return pod === undefined
      ? []
      : [{ name: metadata.name, clusterIP: spec.clusterIP, pod, outsideHosts, nodePorts }];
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
