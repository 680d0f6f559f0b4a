import { ConnectionRefused, WrongPassword } from "../../shared/base/errors.ts";
import type { DialRedis, Reply } from "../../shared/engine-kit/redis/client.ts";
import { redisClusterEngine } from "../../shared/engines/redis-cluster/engine.ts";
import { claims, pods, statefulSets } from "../../shared/kubernetes/resources.ts";
import { clusterReply } from "./redis-cluster-replies.ts";
import {
  blockOf,
  blocks,
  type Bus,
  type ClusterServer,
  type Config,
  elect,
  markFailures,
  migrateToOrphan,
  pingAll,
  replicate,
  serves,
  shakeHands,
} from "./redis-cluster.ts";
import { siteModel } from "./site.ts";

/** What a server starts from. Data with a position is a snapshot, and without one an append-only file. */
export interface Disk {
  config?: Config;
  data?: Set<string>;
  position?: { replid: string; offset: number };
}

export interface ClusterSiteOptions {
  count?: number;
  policy?: object;
  engine?: object;
  labels?: Record<string, string>;
  /** Gives the pods claims, and the servers append-only files. */
  volumes?: boolean;
  appendOnly?: boolean;
  nodeOf?: (pod: string) => string;
}

export const isRead = ([name, verb = ""]: string[]) =>
  /^(INFO|PING|CONFIG)$/.test(name!) || /^(INFO|NODES|SHARDS|\w+KEYSINSLOT)$/.test(verb);

/** Blank servers in the pods cache-0 to cache-5, each on a node named after it, under real passes. They work only in `tick`. */
export function clusterSite({
  count = 6,
  policy,
  engine,
  labels: more,
  volumes = true,
  appendOnly = volumes,
  nodeOf = (pod) => pod,
}: ClusterSiteOptions = {}) {
  const names = Array.from({ length: count }, (_, index) => `cache-${index}`);
  const labels = { app: "cache", ...more };
  const servers = new Map<string, ClusterServer>();
  /** Pods that do not answer Reknit, and pairs of pods that cannot reach each other. */
  const [silent, cuts] = [new Set<string>(), new Set<string>()];
  const commands: string[] = [];
  const hooks: {
    beforeSend?: (pod: string, batch: string[][]) => void;
    password?: string;
    reply?: (pod: string, words: string[]) => Reply | undefined;
  } = {};
  let [ids, all] = [0, [] as ClusterServer[]];

  const dial: DialRedis = async (context, { pod, port, credentials }) => {
    await context.logIn({ pod, port }, credentials, async (login) => {
      if (hooks.password && login?.password !== hooks.password)
        throw new WrongPassword("WRONGPASS invalid username-password pair");
    });
    const reached = servers.get(pod);
    if (silent.has(pod)) throw new Error("no answer");
    if (!reached) throw new ConnectionRefused(`port ${port} refuses connections`);
    return {
      async send(batch) {
        hooks.beforeSend?.(pod, batch);
        if (servers.get(pod) !== reached) throw new Error("the server closed the connection");
        commands.push(
          ...batch.filter((words) => !isRead(words)).map((words) => `${pod} ${words.slice(0, 4).join(" ")}`),
        );
        return batch.map((words) => hooks.reply?.(pod, words) ?? clusterReply(reached, words, bus));
      },
    };
  };
  const redisCluster = { nodes: { selector: { matchLabels: { app: "cache" } } }, ...engine };
  const site = siteModel(
    { mode: "heal", ...policy, redisCluster },
    { redisCluster: redisClusterEngine(dial) },
  );
  const { kubernetes } = site;
  const isCut = (a: string, b: string) =>
    cuts.size > 0 && [a, b, `${a} ${b}`, `${b} ${a}`].some((cut) => cuts.has(cut));
  const bus: Bus = {
    now: site.now,
    newId: () => String((ids += 1)).padStart(8, "0"),
    all: () => all,
    at: (from, ip) => all.find((server) => server.ip === ip && !isCut(from.name, server.name)),
    overwrite: (_replica, sync) => sync(),
  };

  function setServer(name: string, server?: ClusterServer) {
    if (server) servers.set(name, server);
    else servers.delete(name);
    all = [...servers.values()];
    for (const each of all) if (each.source && !all.includes(each.source)) each.source = undefined;
  }

  function boot(name: string, ip: string, { config, data = new Set(), position }: Disk): ClusterServer {
    const id = config?.id ?? bus.newId();
    // With no nodes.conf, it claims the slots in which it has keys.
    const owners = blocks.map((block) => ([...data].some((key) => blockOf(key) === block) ? id : undefined));
    const kept = config ?? { id, ownIp: "", epoch: 0, currentEpoch: 0, peers: new Map(), owners };
    const history = position && (kept.follows ? position : { offset: position.offset, forkedFrom: position });
    const process = {
      name,
      ip,
      runId: bus.newId(),
      startedAt: site.now(),
      appendOnly,
      data: new Set(data),
      changes: 0,
    };
    const upstream = kept.follows && kept.peers.get(kept.follows)?.ip;
    return {
      ...kept,
      ...process,
      replid: bus.newId(),
      offset: 0,
      ...history,
      upstream,
      refusedSyncs: 0,
      meeting: new Map(),
      banned: new Map(),
    };
  }

  /** Starts a server: in a new pod, or at the pod's `ip` in a new container. */
  function start(name: string, disk: Disk = {}, ip = `10.0.0.${(ids += 1)}`) {
    const { status } = kubernetes.all(pods).find(({ metadata }) => metadata.name === name) ?? {};
    if (status?.podIP !== ip) kubernetes.remove(pods, name);
    setServer(name, boot(name, ip, disk));
    kubernetes.put(pods, {
      metadata: { name, labels },
      spec: {
        nodeName: nodeOf(name),
        volumes: volumes ? [{ name: "data", persistentVolumeClaim: { claimName: `data-${name}` } }] : [],
      },
      status: {
        phase: "Running",
        podIP: ip,
        containerStatuses: [
          { name: "server", containerID: servers.get(name)!.runId, state: { running: {} } },
        ],
      },
    });
  }

  /** Ends a server, and gives what it wrote to its disk. Kubernetes shows its pod gone, its container ended, or nothing. */
  function stop(
    name: string,
    shown: "gone" | "ended" | "running" = "gone",
  ): Required<Pick<Disk, "config" | "data">> {
    const { id, ownIp, follows, epoch, currentEpoch, peers, owners, migrating, importing, data, runId } =
      servers.get(name)!;
    setServer(name);
    if (shown === "gone") kubernetes.remove(pods, name);
    const containerStatuses = [
      { name: "server", containerID: runId, state: { terminated: { exitCode: 137 } } },
    ];
    if (shown === "ended") kubernetes.put(pods, { metadata: { name }, status: { containerStatuses } });
    for (const belief of peers.values()) Object.assign(belief, { silentSince: undefined, offset: 0 });
    return { config: { id, ownIp, follows, epoch, currentEpoch, peers, owners, migrating, importing }, data };
  }

  function tick() {
    for (const step of [shakeHands, pingAll, markFailures, elect, migrateToOrphan, replicate])
      for (const server of all) step(server, bus);
  }

  /** The master to which a client with the latest news would send this block. */
  const masterOf = (block: number) =>
    all
      .filter((each) => each.owners[block] === each.id && each.peers.size > 0)
      .toSorted((a, b) => b.epoch - a.epoch)[0];

  const scale = (replicas: number) =>
    kubernetes.put(statefulSets, {
      metadata: { name: "cache" },
      spec: {
        replicas,
        template: { metadata: { labels } },
        volumeClaimTemplates: volumes ? [{ metadata: { name: "data" } }] : [],
      },
    });
  scale(count);
  for (const name of names) {
    kubernetes.setNode(nodeOf(name));
    if (volumes) kubernetes.put(claims, { metadata: { name: `data-${name}` } });
    start(name);
  }

  return {
    ...site,
    names,
    servers,
    silent,
    cuts,
    commands,
    hooks,
    bus,
    dial,
    start,
    stop,
    scale,
    tick,
    masterOf,
    reply: (server: ClusterServer, words: string[]) => clusterReply(server, words, bus),
    server: (name: string) => servers.get(name)!,
    replicasOf: ({ id }: ClusterServer) => all.filter(({ follows }) => follows === id),
    takesWrites: () => blocks.every((block) => masterOf(block) && serves(masterOf(block)!, site.now())),
    /** A linked replica has it at once. */
    write(server: ClusterServer, key: string) {
      server.data.add(key);
      server.offset += 100;
      server.changes += 1;
      for (const each of all) if (each.source === server) replicate(each, bus);
    },
    elapse(seconds: number) {
      for (let second = 0; second < seconds; second += 1) {
        site.advance(1000);
        tick();
      }
    },
    /** Each master has a replica. Every server is a master, in sync with one or empty, and knows where the others are. */
    isWhole: (needsReplicas = true) =>
      all.length === names.length &&
      blocks.every(
        (block) =>
          masterOf(block) && (!needsReplicas || all.some(({ source }) => source === masterOf(block))),
      ) &&
      all.every((server) => {
        if (!server.follows && server.data.size === 0 && !server.owners.includes(server.id)) return true;
        const isPlaced = server.follows
          ? server.source?.id === server.follows
          : server.owners.includes(server.id);
        return (
          isPlaced &&
          [server.ip, ""].includes(server.ownIp) &&
          !server.migrating &&
          !server.importing &&
          all.every(
            (peer) => peer === server || peer.peers.size === 0 || server.peers.get(peer.id)?.ip === peer.ip,
          )
        );
      }),
  };
}

export type ClusterSite = ReturnType<typeof clusterSite>;
