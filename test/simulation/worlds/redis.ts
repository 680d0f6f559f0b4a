import type { DialRedis } from "../../../shared/engine-kit/redis/client.ts";
import { redisSentinelEngine } from "../../../shared/engines/redis-sentinel/engine.ts";
import { redisSite } from "../../models/redis-site.ts";
import type { RedisProcess } from "../../models/redis.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";
import { faultsOf } from "./redis/faults.ts";
import { judge } from "./redis/judge.ts";
import { lifeOf } from "./redis/life.ts";
import { advisedMaster, groupsOf, redisesOf, type Truth } from "./redis/truth.ts";

export function redisWorld(stage: Stage): World {
  const { dice } = stage;
  const volumes = dice.chance(0.5);
  const site = redisSite({ volumes });
  const boots = dice.pick<Truth["boots"]>(["as a replica", "as a replica", "as a master", "like a chart"]);
  const truth: Truth = {
    site,
    cutOff: new Set(),
    followed: new Set(),
    disks: new Map(),
    stranded: new Map(),
    boots,
    volumes,
  };
  stage.note("world", `Redis ${volumes ? "with" : "without"} volumes, which starts ${boots}`);
  if (boots === "as a master") for (const redis of redisesOf(site)) redis.upstream = undefined;
  const live = lifeOf(truth, stage);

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

  /** Since when each process has been the master, and whether Reknit had a look while it was. */
  const reigns = new Map<RedisProcess, { since: number; seen?: boolean }>();
  function followMaster() {
    const { master } = truth;
    if (!master) return;
    const reign = reigns.get(master) ?? { since: site.now() };
    reign.seen ||= stage.lastLook > reign.since && redisesOf(site).includes(master);
    reigns.set(master, reign);
  }
  const missedMaster = () =>
    [...reigns.keys(), ...truth.followed].some((past) => past !== truth.master && !reigns.get(past)?.seen);

  const copies = () => [
    ...[...redisesOf(site), ...truth.cutOff].map(({ data }) => data),
    ...truth.disks.values(),
  ];

  return {
    site,
    engines: { redisSentinel: ambushed(redisSentinelEngine(dial), stage) },
    startsWhole: dice.chance(0.85),
    faults: faultsOf(truth, stage),
    tick() {
      if ([...site.hosts.values()].some(({ fault }) => fault)) stage.hinderedAt = site.now();
      for (const write of truth.stranded.values()) {
        if (stage.struckAt > write.at) write.look ??= "too late";
        if (stage.lastLook > write.at) write.look ??= "in time";
      }
      if (stage.struckAt > -Infinity) truth.firstFaultAt ??= stage.struckAt;
      live();
    },
    check: followMaster,
    harmOf: ({ verb, name = "" }) => verb === "delete" && site.hosts.has(name) && "its server runs",
    takesWrites: () => advisedMaster(site) !== undefined,
    writes: {
      surviving: () => copies().flatMap((keys) => [...keys]),
      served: () => site.redis(site.masters()[0]!).data,
      isStranded: (write) => truth.stranded.has(String(write)),
      isHidden(write) {
        const stranded = truth.stranded.get(String(write));
        return stranded !== undefined && (stranded.look === "too late" || stage.wipedAt > -Infinity);
      },
    },
    // A copy holds a write that the master lacks, and only a person may give that up.
    needsPerson: () =>
      // Reknit cannot know that nobody wrote to a master that has come and gone.
      (stage.page === "DataLost" &&
        (missedMaster() || (truth.firstWriteAt ?? Infinity) > (truth.firstFaultAt ?? Infinity))) ||
      copies().some((keys) => truth.master && [...keys].some((key) => !truth.master!.data.has(key))),
    isWhole() {
      const [master, ...others] = site.masters();
      if (!master || others.length > 0) return false;
      const watching = groupsOf(site).filter((group) => group.master === site.endpoint(master));
      return watching.length === 3 && site.network.replicasOf(site.redis(master)).length === 2;
    },
  };
}
