import { ConnectionRefused, WrongPassword } from "../../shared/base/errors.ts";
import type { DialRedis } from "../../shared/engine-kit/redis/client.ts";
import { redisSentinelEngine } from "../../shared/engines/redis-sentinel/engine.ts";
import { deployments, nodes, pods, statefulSets } from "../../shared/kubernetes/resources.ts";
import {
  type Endpoint,
  follow,
  type Network,
  newGroup,
  promote,
  type RedisProcess,
  redisReply,
  type SentinelGroup,
  type SentinelProcess,
  sentinelReply,
  switchMaster,
  sync,
} from "./redis.ts";
import { siteModel } from "./site.ts";

type Part = "redis" | "sentinel";

interface Host {
  ip: string;
  redis?: RedisProcess;
  sentinel?: SentinelProcess;
  /** Connecting fails with this, or never ends. */
  fault?: Error | "silent";
}

export interface RedisSiteOptions {
  /** Added to the spec, and to its `redisSentinel`. */
  policy?: object;
  engine?: object;
  /** Whether the Redis pods have claims. */
  volumes?: boolean;
}

export const redisNames = ["redis-0", "redis-1", "redis-2"];
export const sentinelNames = ["sentinel-a", "sentinel-b", "sentinel-c"];
export const blankOptions = { quorum: "2", "down-after-milliseconds": "3000", "failover-timeout": "10000" };

const selectorOf = (component: Part) => ({ selector: { matchLabels: { component } } });

/**
 * Three blank Redis pods and three blank sentinels, each on a node named after it, under real passes.
 * Servers replicate and discover only in `settle`, and hold an election only in `failOver`.
 */
export function redisSite({ policy, engine, volumes }: RedisSiteOptions = {}) {
  const hosts = new Map<string, Host>();
  /** Host names, Service IPs and outside endpoints, each with the pod that it leads to. */
  const aliases = new Map<string, string>();
  /** Every command that changes a server, as "pod WORDS". */
  const commands: string[] = [];
  const hooks: { beforeSend?: (pod: string, words: string[][]) => void } = {};
  let ids = 0;

  const dial: DialRedis = async (context, { pod, port, credentials }) => {
    await context.logIn({ pod, port }, credentials, async (login) => {
      const { passwords } = hosts.get(pod)?.[port === 6379 ? "redis" : "sentinel"] ?? {};
      if (passwords && !passwords.includes(login?.password ?? ""))
        throw new WrongPassword("WRONGPASS invalid username-password pair or user is disabled.");
    });
    const fault = hosts.get(pod)?.fault;
    if (fault) return fault === "silent" ? new Promise(() => undefined) : Promise.reject(fault);
    return {
      async send(batch) {
        hooks.beforeSend?.(pod, batch);
        const { redis, sentinel } = hosts.get(pod) ?? {};
        if (!(port === 6379 ? redis : sentinel))
          throw new ConnectionRefused(`port ${port} refuses connections`);
        if (batch[0]![0] !== "INFO" && batch[0]![1] !== "LIST")
          commands.push(...batch.map((words) => `${pod} ${words.join(" ")}`));
        return batch.map((words) =>
          port === 6379 ? redisReply(redis!, words, network) : sentinelReply(sentinel!, words, network),
        );
      },
    };
  };

  const redisSentinel = { redis: selectorOf("redis"), sentinel: selectorOf("sentinel"), ...engine };
  const site = siteModel(
    { mode: "heal", ...policy, redisSentinel },
    { redisSentinel: redisSentinelEngine(dial) },
  );
  const { kubernetes } = site;

  function hostAt(endpoint: Endpoint) {
    const [address = ""] = endpoint.split(":");
    return (
      hosts.get(aliases.get(endpoint) ?? aliases.get(address) ?? "") ??
      [...hosts.values()].find(({ ip }) => ip === address)
    );
  }
  const redises = () => [...hosts.values()].flatMap(({ redis }) => redis ?? []);
  const endpointOf = ({ ip, redis }: Host) => (redis ? `${redis.announces ?? ip}:6379` : `${ip}:26379`);

  const network: Network = {
    now: site.now,
    newId: () => String((ids += 1)).padStart(40, "a"),
    redisAt: (endpoint) => hostAt(endpoint)?.redis,
    isUp: (endpoint) => hostAt(endpoint) !== undefined,
    replicasOf: (master) =>
      redises().filter(({ upstream, linked }) => linked && network.redisAt(upstream!) === master),
    sentinelAt: (endpoint) => hostAt(endpoint)?.sentinel,
    endpointOf: (redis) => endpointOf([...hosts.values()].find((host) => host.redis === redis)!),
    listenersOf: (redis) =>
      [...hosts.values()].flatMap(({ sentinel }) => {
        const watched = sentinel?.group ? [sentinel.group.master, ...sentinel.group.replicas] : [];
        return watched.some((endpoint) => network.redisAt(endpoint) === redis) ? [sentinel!] : [];
      }),
    failOver(leader) {
      const listed = [...leader.replicas].flatMap((endpoint) => {
        const redis = network.redisAt(endpoint);
        return redis?.upstream ? [{ endpoint, redis }] : [];
      });
      const [best] = listed
        .filter(({ redis }) => mayBeElected(redis, leader))
        .toSorted((a, b) => a.redis.priority - b.redis.priority || b.redis.offset - a.redis.offset);
      if (!best) return false;
      const { master: old, epoch } = leader;
      promote(best.redis, network);
      for (const { redis } of listed) if (redis !== best.redis) follow(redis, best.endpoint, network);
      for (const { sentinel } of hosts.values())
        if (sentinel?.group?.master === old) switchMaster(sentinel, best.endpoint, epoch + 1);
      return true;
    },
  };

  /** Sentinel passes over a replica whose link went down long before the master, but not one that never had a link. */
  function mayBeElected({ priority, linkLostAt }: RedisProcess, { options, downSince }: SentinelGroup) {
    const earliest = (downSince ?? site.now()) - 10 * Number(options["down-after-milliseconds"]);
    return priority > 0 && (linkLostAt ?? Infinity) >= earliest;
  }

  function discover(own: Host, group: SentinelGroup) {
    const master = network.redisAt(group.master);
    if (!master || master.upstream) return;
    for (const host of hosts.values()) {
      if (host.redis && network.replicasOf(master).includes(host.redis)) group.replicas.add(endpointOf(host));
      if (host !== own && host.sentinel?.group?.master === group.master) group.peers.add(endpointOf(host));
    }
  }

  function discoverAll() {
    for (const host of hosts.values()) if (host.sentinel?.group) discover(host, host.sentinel.group);
  }

  function settle() {
    for (const redis of redises()) sync(redis, network);
    discoverAll();
  }

  function putPod(name: string, status: object) {
    const component = name.split("-")[0]!;
    kubernetes.remove(pods, name);
    kubernetes.put(pods, {
      metadata: { name, labels: { component } },
      spec: { nodeName: name, ...(component === "redis" && { hostname: name, subdomain: "headless" }) },
      status,
    });
  }

  function setNode(name: string, ready: boolean) {
    kubernetes.put(nodes, {
      metadata: { name },
      status: { conditions: [{ type: "Ready", status: ready ? "True" : "False" }] },
    });
  }

  function newRedis(overrides: Partial<RedisProcess> = {}): RedisProcess {
    const identity = { runId: network.newId(), replid: network.newId(), startedAt: site.now() };
    return {
      ...identity,
      data: new Set(),
      offset: 0,
      upstream: "127.0.0.1:6379",
      linked: false,
      priority: 100,
      changes: 0,
      ...overrides,
    };
  }

  /** A new pod at a new IP, in place of any of that name. It is blank unless told otherwise. */
  function start(name: string, overrides?: Partial<RedisProcess>, ip = `10.0.0.${(ids += 1)}`) {
    const group = newGroup("mymaster", "127.0.0.1:6379", blankOptions);
    const sentinel = { runId: network.newId(), startedAt: site.now(), group };
    hosts.set(name, name.startsWith("sentinel") ? { ip, sentinel } : { ip, redis: newRedis(overrides) });
    putPod(name, {
      phase: "Running",
      podIP: ip,
      containerStatuses: [{ name: "server", containerID: network.newId(), state: { running: {} } }],
    });
    setNode(name, true);
    dropLinksTo(name);
  }

  function dropLinksTo(name: string) {
    for (const redis of redises().filter(({ linked }) => linked)) {
      const upstream = hostAt(redis.upstream!);
      if (!upstream || upstream === hosts.get(name))
        Object.assign(redis, { linked: false, linkLostAt: site.now() });
    }
  }

  /** Ends the pod's process. The pod stays with the given status, or else vanishes. */
  function stop(name: string, status?: object) {
    hosts.delete(name);
    if (status) putPod(name, status);
    else kubernetes.remove(pods, name);
    dropLinksTo(name);
  }

  const template = (component: Part) => ({ metadata: { labels: { component } } });
  const volumeClaimTemplates = volumes ? [{ metadata: { name: "data" } }] : [];
  kubernetes.put(statefulSets, {
    metadata: { name: "redis" },
    spec: { replicas: 3, serviceName: "headless", template: template("redis"), volumeClaimTemplates },
  });
  kubernetes.put(deployments, {
    metadata: { name: "sentinel" },
    spec: { replicas: 3, template: template("sentinel") },
  });
  for (const name of [...redisNames, ...sentinelNames]) start(name);

  return {
    ...site,
    dial,
    hosts,
    aliases,
    commands,
    hooks,
    network,
    settle,
    discover: discoverAll,
    start,
    stop,
    setNode,
    redis: (name: string) => hosts.get(name)!.redis!,
    sentinel: (name: string) => hosts.get(name)!.sentinel!,
    group: (name: string) => hosts.get(name)!.sentinel!.group!,
    endpoint: (name: string) => endpointOf(hosts.get(name)!),
    masters: () => [...hosts].filter(([, { redis }]) => redis && !redis.upstream).map(([name]) => name),
    /** A new process in the same pod. */
    restart(name: string, overrides?: Partial<RedisProcess>) {
      hosts.get(name)!.redis = newRedis(overrides);
      const container = { name: "server", containerID: network.newId(), restartCount: (ids += 1) };
      const containerStatuses = [{ ...container, state: { running: {} } }];
      kubernetes.put(pods, { metadata: { name }, status: { containerStatuses } });
      dropLinksTo(name);
    },
    /** A write that no replica has until the next `settle`. */
    write(name: string, ...keys: string[]) {
      const { redis } = hosts.get(name)!;
      for (const key of keys) redis!.data.add(key);
      redis!.offset += 100 * keys.length;
      redis!.changes += keys.length;
    },
  };
}

export type RedisSite = ReturnType<typeof redisSite>;
