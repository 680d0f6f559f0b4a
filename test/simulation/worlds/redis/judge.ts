import type { RedisProcess } from "../../../models/redis.ts";
import type { Stage } from "../../stage.ts";
import { groupsOf, redisesOf, type Truth } from "./truth.ts";

/** Judges one of Reknit's commands, just before it lands. */
export function judge(truth: Truth, stage: Stage, pod: string, [name, ...args]: string[]) {
  if (name === "REPLICAOF") return judgeReplicaOf(truth, stage, pod, args);
  const redis = truth.site.hosts.get(pod)?.redis;
  // A switchover's hello comes just before its swap, and Redis itself sees to it that there is one master.
  if (redis)
    return name === "FAILOVER" && args[0] === "TO" ? judgeSwap(truth, stage, redis, args) : undefined;
  const address =
    name === "PUBLISH" ? args[1]!.split(",").slice(5, 7) : args[0] === "MONITOR" && args.slice(2, 4);
  if (!address) return;
  const named = truth.site.network.redisAt(address.join(":"));
  if (!named || named.upstream) return stage.foul("one master", `${pod} is pointed at no master`);
  // An election that was held meanwhile has a higher epoch, and so stands.
  const epoch = name === "PUBLISH" ? Number(args[1]!.split(",")[7]) : 0;
  const others = groupsOf(truth.site).filter((group) => group !== truth.site.sentinel(pod).group);
  if (others.every((group) => group.epoch <= epoch)) crown(truth, stage, named);
}

function judgeSwap(truth: Truth, stage: Stage, old: RedisProcess, [, host, port]: string[]) {
  const { network } = truth.site;
  const target = network.redisAt(`${host}:${port}`);
  if (old.upstream || !target || !network.replicasOf(old).includes(target)) return;
  // A master that restarted in place has the role, although no client has written to it yet.
  const isElsewhere = truth.master && truth.master !== old && stillReigns(truth, truth.master, old);
  if (isElsewhere) stage.foul("one master", "a switchover hands on a role that has moved");
  stage.count("Redis swapped its roles");
  truth.master = target;
}

function judgeReplicaOf(truth: Truth, stage: Stage, pod: string, args: string[]) {
  const { site, stranded } = truth;
  const redis = site.redis(pod);
  // The cluster has gone on without the stranded writes, so a new master need not have them.
  const hasMore = ({ data }: RedisProcess, than: Set<string>) =>
    [...data].some((key) => !than.has(key) && !stranded.has(key));
  if (args[0] === "NO") {
    const ahead = redisesOf(site).some(
      (other) => other.replid === redis.replid && other.offset > redis.offset && hasMore(other, redis.data),
    );
    if (ahead) stage.foul("data is kept", `${pod} is promoted, though another replica is further ahead`);
    return crown(truth, stage, redis);
  }
  // A fence points at nothing, and so erases nothing.
  if (args[0] === "127.0.0.1") return;
  const source = site.network.redisAt(args.join(":"))?.data ?? new Set();
  if (hasMore(redis, source))
    stage.foul("data is kept", `${pod} is attached, with writes that its new master lacks`);
}

function crown(truth: Truth, stage: Stage, heir: RedisProcess) {
  const { site, master } = truth;
  if (heir === master) return;
  const running = redisesOf(site);
  const reigns = master && stillReigns(truth, master, heir) && !escapedFence(truth, stage, master);
  const followed = site.network.replicasOf(heir).length > 0 || truth.followed.has(heir);
  // A chart's script may have made a master, and given it replicas, with no help from Reknit.
  if (reigns && master.data.size > 0 && !(followed && truth.boots === "like a chart"))
    stage.foul("one master", "the last master still runs, and takes writes");

  if (heir.data.size === 0 && !followed && running.some(({ data }) => data.size > 0))
    stage.foul("data is kept", "an empty node is made the master, while another holds data");
  truth.master = heir;
}

/** It restarted at the master's address, and was never the cluster's. Reknit could not fence it, or has yet to see it. */
function escapedFence({ cutOff, followed }: Truth, stage: Stage, master: RedisProcess) {
  if (master.hasReplicated || followed.has(master)) return false;
  return cutOff.has(master) || Date.now() - stage.hinderedAt < 10_000;
}

function stillReigns({ site, cutOff, followed, boots }: Truth, master: RedisProcess, heir: RedisProcess) {
  if (master.upstream) return false;
  const isNewer = (other: RedisProcess) => !other.hasReplicated && other.startedAt > master.startedAt;
  // A chart's script has made another master since this one was cut off.
  if (cutOff.has(master) && boots === "like a chart" && [...followed].some(isNewer)) return false;
  // If Sentinel's choice is out of reach, Reknit may go on with the master that it replaced, which never stopped being one.
  if (cutOff.has(master)) return heir.upstream !== undefined || !followed.has(heir);
  return redisesOf(site).includes(master);
}
