import type { DialRedis } from "../../../shared/engines/redis-sentinel/client.ts";
import { redisSentinelEngine } from "../../../shared/engines/redis-sentinel/engine.ts";
import { pods } from "../../../shared/kubernetes/resources.ts";
import { follow, type RedisProcess, type SentinelGroup, sync } from "../../models/redis.ts";
import { redisNames, type RedisSite, redisSite } from "../../models/redis-site.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";

const downAfterMs = 3000;

interface Truth {
  site: RedisSite;
  /** The last process that was promoted, or that clients were sent to. */
  master?: RedisProcess;
  /** Processes that run on, on a node that nobody can reach. */
  cutOff: Set<RedisProcess>;
  /** What the volumes of stopped pods hold. */
  disks: Map<string, Set<string>>;
  /** Whether a new Redis is a master, or else a replica of 127.0.0.1. */
  bootsAsMaster: boolean;
  volumes: boolean;
}

const redisesOf = (site: RedisSite) => [...site.hosts.values()].flatMap(({ redis }) => redis ?? []);
const sentinelsOf = (site: RedisSite) => [...site.hosts.keys()].filter((name) => name.startsWith("sentinel"));
const groupsOf = (site: RedisSite) =>
  [...site.hosts.values()].flatMap(({ sentinel }) => sentinel?.group ?? []);

/** The master to which a client that asks Sentinel is sent. */
function advisedMaster(site: RedisSite) {
  const groups = groupsOf(site);
  const advice = groups.find(({ master }) => groups.filter((other) => other.master === master).length >= 2);
  return site.masters().find((master) => site.endpoint(master) === advice?.master);
}

export function redisWorld(stage: Stage): World {
  const { dice } = stage;
  const volumes = dice.chance(0.4);
  const site = redisSite({ volumes });
  const truth: Truth = {
    site,
    cutOff: new Set(),
    disks: new Map(),
    bootsAsMaster: dice.chance(0.3),
    volumes,
  };
  stage.note(
    "world",
    `Redis ${volumes ? "with" : "without"} volumes, which starts as a ${truth.bootsAsMaster ? "master" : "replica"}`,
  );
  if (truth.bootsAsMaster) for (const redis of redisesOf(site)) redis.upstream = undefined;

  const dial: DialRedis = async (context, target) => {
    const { pod } = target;
    const line = lineOf(context);
    const processIn = () => site.hosts.get(pod)?.redis ?? site.hosts.get(pod)?.sentinel;
    const client = await site.dial(context, target);
    const reached = processIn();
    return {
      send(batch) {
        const reads = batch[0]![0] === "INFO";
        const what = `${pod} ${reads ? "INFO" : batch.map((words) => words.slice(0, 4).join(" ")).join("; ")}`;
        return line[reads ? "read" : "command"](what, async () => {
          if (reached && processIn() !== reached) throw new Error("the server closed the connection");
          if (site.hosts.get(pod)?.fault) return new Promise<never>(() => {});
          if (!reads && reached) for (const words of batch) judge(truth, stage, pod, words);
          return client.send(batch);
        });
      },
    };
  };

  return {
    site,
    engines: { redisSentinel: ambushed(redisSentinelEngine(dial), stage) },
    startsWhole: dice.chance(0.85),
    faults: faultsOf(truth, stage),
    tick: lifeOf(truth, stage),
    harmOf: ({ verb, name = "" }) => verb === "delete" && site.hosts.has(name) && "its server runs",
    takesWrites: () => advisedMaster(site) !== undefined,
    writes: {
      surviving: () =>
        [...[...redisesOf(site), ...truth.cutOff].map(({ data }) => data), ...truth.disks.values()].flatMap(
          (keys) => [...keys],
        ),
      served: () => site.redis(site.masters()[0]!).data,
    },
    isWhole() {
      const [master, ...others] = site.masters();
      if (!master || others.length > 0) return false;
      const watching = groupsOf(site).filter((group) => group.master === site.endpoint(master));
      return watching.length === 3 && site.network.replicasOf(site.redis(master)).length === 2;
    },
  };
}

function judge(truth: Truth, stage: Stage, pod: string, [name, ...args]: string[]) {
  const { site } = truth;
  if (name === "SENTINEL" && args[0] === "MONITOR") {
    const named = site.network.redisAt(`${args[2]}:${args[3]}`);
    if (!named || named.upstream) return stage.foul("one master", `${pod} is pointed at no master`);
    return crown(truth, stage, named);
  }
  if (name === "REPLICAOF") judgeReplicaOf(truth, stage, pod, args);
}

function judgeReplicaOf(truth: Truth, stage: Stage, pod: string, args: string[]) {
  const { site } = truth;
  const redis = site.redis(pod);
  if (args[0] === "NO") {
    const ahead = redisesOf(site).some(
      (other) => other.replid === redis.replid && other.offset > redis.offset && other.data.size > 0,
    );
    if (ahead) stage.foul("data is kept", `${pod} is promoted, though another replica is further ahead`);
    return crown(truth, stage, redis);
  }
  // A fence points at nothing, and so erases nothing. What it shuts away must be held by another.
  const keeper = redisesOf(site).find(
    (other) => other !== redis && [...redis.data].every((key) => other.data.has(key)),
  );
  const source = (args[0] === "127.0.0.1" ? keeper : site.network.redisAt(args.join(":")))?.data ?? new Set();
  if (redis.data.size > 0 && source.size === 0)
    stage.foul("data is kept", `${pod} holds data, and is pointed at an empty node`);
  if (!redis.upstream && [...redis.data].some((key) => !source.has(key)))
    stage.foul("data is kept", `${pod} is demoted, with writes that its new master lacks`);
}

function crown(truth: Truth, stage: Stage, heir: RedisProcess) {
  const { site, master, cutOff } = truth;
  if (heir === master) return;
  const running = redisesOf(site);
  const reigns = master && !master.upstream && (running.includes(master) || cutOff.has(master));
  if (reigns && master.data.size > 0)
    stage.foul("one master", "the last master still runs, and takes writes");
  const followed = site.network.replicasOf(heir).length > 0;
  if (heir.data.size === 0 && !followed && running.some(({ data }) => data.size > 0))
    stage.foul("data is kept", "an empty node is made the master, while another holds data");
  truth.master = heir;
}

/** Sentinel's own elections, a client that asks it where to write, and replication that lags. */
function lifeOf(truth: Truth, stage: Stage) {
  const { site } = truth;
  const { network } = site;
  const downSince = new WeakMap<SentinelGroup, number>();
  let keys = 0;

  function elect(group: SentinelGroup) {
    const watched = network.redisAt(group.master);
    if (watched && !watched.upstream) return void downSince.delete(group);
    downSince.set(group, downSince.get(group) ?? site.now());
    const voters = sentinelsOf(site).filter(
      (name) => group.peers.has(site.endpoint(name)) && site.sentinel(name).group?.master === group.master,
    );
    const wins = voters.length > 0 && (voters.length + 1) * 2 > group.peers.size + 1;
    if (!wins || site.now() - downSince.get(group)! < downAfterMs || !network.failOver(group)) return;
    truth.master = network.redisAt(group.master);
    stage.note("world", `Sentinel fails over to ${group.master}`);
  }

  return () => {
    if (stage.dice.chance(0.7)) site.settle();
    groupsOf(site).forEach(elect);
    const name = advisedMaster(site);
    if (!name || (keys > 0 && !(stage.stormy && stage.dice.chance(0.5)))) return;
    truth.master = site.redis(name);
    site.write(name, `key-${++keys}`);
    if (keys === 1) site.settle();
    else sync(stage.dice.pick(redisesOf(site)), network);
  };
}

function faultsOf(truth: Truth, stage: Stage): World["faults"] {
  const { site, cutOff } = truth;
  const { dice } = stage;
  const freeIps: string[] = [];
  let sentinels = 0;

  const someRedis = () =>
    stage.victim([...redisNames.filter((name) => site.hosts.has(name)), ...site.masters()]);
  const someSentinel = () => stage.victim(sentinelsOf(site));
  const booted = () => (truth.bootsAsMaster ? { upstream: undefined } : {});
  const on = (choose: () => string, fault: (name: string) => unknown) => () => {
    const name = choose();
    if (name) fault(name);
    return name;
  };

  /** A master that loads a file starts a new history. A replica goes on with the one in the file. */
  function fromDisk({ data, replid, offset }: RedisProcess): Partial<RedisProcess> {
    if (!truth.volumes) return booted();
    const history = truth.bootsAsMaster ? { forkedFrom: { replid, offset: offset + 1 } } : { replid };
    return { ...booted(), ...history, data: new Set(data), offset };
  }

  function startLater(name: string, overrides?: Partial<RedisProcess>) {
    if (overrides?.data) truth.disks.set(name, overrides.data);
    stage.later(30_000, `${name} starts`, () => {
      truth.disks.delete(name);
      const reused = dice.chance(0.3) ? freeIps.pop() : undefined;
      if (reused) stage.count("IP reused");
      site.start(name, overrides, reused);
      stage.note("world", `${name} is at ${site.endpoint(name)}`);
    });
  }

  function end(name: string, status?: object) {
    const { ip, redis } = site.hosts.get(name)!;
    site.stop(name, status);
    if (!redis) return startLater(`sentinel-${++sentinels}`);
    freeIps.push(ip);
    startLater(name, fromDisk(redis));
  }

  function loseNode(name: string) {
    const redis = site.redis(name);
    cutOff.add(redis);
    site.setNode(name, false);
    site.stop(name);
    stage.later(90_000, `the node of ${name} is back, and ends its old pod`, () => {
      stage.destroying(() => {
        cutOff.delete(redis);
        site.setNode(name, true);
        startLater(name, fromDisk(redis));
      });
    });
  }

  function silence(name: string) {
    const host = site.hosts.get(name)!;
    host.fault = "silent";
    stage.later(40_000, `${name} answers Reknit again`, () => (host.fault = undefined));
  }

  function restart(name: string) {
    site.restart(name, fromDisk(site.redis(name)));
    const containerStatuses = [{ name: "server", restartCount: site.now() % 1e6, state: { running: {} } }];
    site.kubernetes.put(pods, { metadata: { name }, status: { containerStatuses } });
  }

  return {
    "Redis pod deleted": on(someRedis, end),
    "Redis restarted in its pod": on(someRedis, restart),
    "Redis force-deleted from a partitioned node": on(someRedis, loseNode),
    "Redis cut off from Reknit": on(someRedis, silence),
    "sentinel cut off from Reknit": on(someSentinel, silence),
    "sentinel deleted": on(someSentinel, end),
    "sentinel evicted": on(someSentinel, (name) => end(name, { phase: "Succeeded" })),
    "every sentinel deleted": on(someSentinel, () => sentinelsOf(site).forEach((name) => end(name))),
    "Redis deleted with every sentinel": on(someRedis, (name) =>
      [name, ...sentinelsOf(site)].forEach((each) => end(each)),
    ),
    "partitioned node lost with every sentinel": on(someRedis, (name) => {
      loseNode(name);
      sentinelsOf(site).forEach((each) => end(each));
    }),
    "rival forces a failover"() {
      const group = groupsOf(site).find(({ master }) => site.network.redisAt(master) === truth.master);
      const old = truth.master;
      if (!group || !old || old.upstream) return undefined;
      site.settle();
      if (!site.network.failOver(group)) return undefined;
      follow(old, group.master, site.network);
      truth.master = site.network.redisAt(group.master);
      return group.master;
    },
    "rival removes a sentinel's group": on(someSentinel, (name) => (site.sentinel(name).group = undefined)),
    "rival detaches a replica": on(
      () => stage.victim(redisNames.filter((name) => site.hosts.get(name)?.redis?.linked)),
      (name) => follow(site.redis(name), "127.0.0.1:6379", site.network),
    ),
  };
}
