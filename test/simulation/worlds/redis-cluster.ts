import type { DialRedis } from "../../../shared/engine-kit/redis/client.ts";
import { redisClusterEngine } from "../../../shared/engines/redis-cluster/engine.ts";
import { clusterSite, isRead } from "../../models/redis-cluster-site.ts";
import { blockOf, blocks, type ClusterServer, nodeTimeoutMs, serves } from "../../models/redis-cluster.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";
import { faultsOf, layouts, type Truth } from "./redis-cluster/faults.ts";

/** A race that began this long after Reknit was last hindered is one that it must win. */
const recoveryMs = 20_000;

export function redisClusterWorld(stage: Stage): World {
  const { dice } = stage;
  const layout = dice.pick([layouts[0], ...layouts]);
  const count = dice.pick([6, 6, 6, 6, 7]);
  const site = clusterSite({
    count,
    volumes: layout !== "no volume",
    appendOnly: !/snapshots|no volume/.test(layout),
  });
  const truth: Truth = { site, layout, disks: new Map() };
  stage.note("world", `Redis Cluster of ${count}, with ${layout}`);
  /** The writes that no replica has confirmed, with the server that took each. */
  const unconfirmed = new Map<string, { server: ClusterServer; wasCutOff: boolean }>();
  /** Those that Redis's own rules give up, and when. */
  const stranded = new Map<string, number>();
  /** The ids of replaced masters. One that restarts before it has heard of that serves for a node timeout. */
  const deposed = new Set<string>();
  let written = 0;

  const copies = () => [...site.bus.all().map(({ data }) => data), ...truth.disks.values()];
  const isHindered = () => site.now() - stage.hinderedAt < recoveryMs;

  /** Only the two masters know of a move, so Reknit must have seen it before they are replaced. */
  function strandUnseenMove() {
    if (truth.move && !site.status().memory?.membership?.migrations) stranded.set(truth.move, site.now());
  }

  /** Redis elects a replica that it has lent to a dead master, although that holds only another shard's keys. */
  function strandIfLent({ data, owners, follows }: ClusterServer) {
    const isOwn = (key: string) => owners[blockOf(key)] === follows;
    if ([...data].some(isOwn)) return;
    for (const keys of copies()) for (const key of [...keys].filter(isOwn)) stranded.set(key, site.now());
  }

  /** A master that came back without its data gives up its first minute of writes, even those from before another restart. */
  function isGivenUp(taker: ClusterServer, master: ClusterServer, rescuer: ClusterServer) {
    const isRecent = taker.id === master.id && site.now() - taker.startedAt < 62_000;
    return taker === master || (isRecent && taker.replid !== rescuer.replid);
  }

  site.bus.overwrite = (_replica, sync) => (isHindered() ? stage.destroying(sync) : sync());
  site.bus.onPromotion = (server, how) => {
    stage.note("world", `${server.name} is promoted by ${how}`);
    const master = site.bus.all().find(({ id }) => id === server.follows);
    deposed.add(server.follows!).delete(server.id);
    strandUnseenMove();
    if (how === "election") strandIfLent(server);
    const hasRestarted = master && master.replid !== server.replid;
    if (/FORCE|TAKEOVER/.test(how) && master && !hasRestarted)
      stage.foul("one master", `${server.name} is promoted while ${master.name} runs`);
    for (const [key, { server: taker, wasCutOff }] of unconfirmed) {
      if (server.owners[blockOf(key)] !== server.follows || server.data.has(key)) continue;
      // Reknit cannot stop an election, or know what a master took while nobody heard from it.
      const isRescue = hasRestarted && isGivenUp(taker, master, server);
      if (how === "election" || wasCutOff || isRescue) stranded.set(key, site.now());
    }
  };

  const dial: DialRedis = async (context, target) => {
    const line = lineOf(context);
    const client = await site.dial(context, target);
    return {
      send(batch) {
        const reads = isRead(batch[0]!);
        const what = `${target.pod} ${batch[0]!.slice(batch[0]![0] === "CLUSTER" ? 1 : 0, 4).join(" ")}`;
        return line[reads ? "read" : "command"](what, () => client.send(batch));
      },
    };
  };

  /** A client may also be one that has not heard of a failover. */
  function write(block: number) {
    const takers = site.bus
      .all()
      .filter((each) => each.owners[block] === each.id && serves(each, site.now()));
    const owner = dice.pick(takers);
    if (!owner || owner.migrating) return;
    const key = `${block}-${(written += 1)}`;
    site.write(owner, key);
    const holders = site.bus.all().filter(({ data }) => data.has(key));
    stage.note("client", `writes ${key} to ${holders.map(({ name }) => name).join(" and ")}`);
    const isOutranked = site.bus
      .all()
      .some((each) => each.epoch > owner.epoch && each.owners[block] === each.id);
    const hasYetToHear = deposed.has(owner.id) && site.now() - owner.startedAt < nodeTimeoutMs + 1000;
    if (owner !== site.masterOf(block) || isOutranked || hasYetToHear) stranded.set(key, site.now());
    if (!site.replicasOf(owner).some(({ data }) => data.has(key)))
      unconfirmed.set(key, { server: owner, wasCutOff: site.cuts.has(owner.name) });
  }

  const served = () =>
    blocks.flatMap((block) =>
      [...(site.masterOf(block)?.data ?? [])].filter((key) => blockOf(key) === block),
    );

  return {
    site,
    engines: { redisCluster: ambushed(redisClusterEngine(dial), stage) },
    startsWhole: dice.chance(0.9),
    faults: faultsOf(truth, stage),
    tick() {
      if (site.silent.size > 0) stage.hinderedAt = site.now();
      if (written === 0 && site.isWhole()) blocks.forEach(write);
      else if (written > 0 && stage.stormy && dice.chance(0.3)) write(dice.pick(blocks));
      site.tick();
      if (truth.move && stage.wipedAt > -Infinity) stranded.set(truth.move, site.now());
    },
    // Once both masters have forgotten a move, nothing shows whether it took a key.
    needsPerson: () => stage.page === "MigrationStalled" && truth.hasMoved === true,
    harmOf: () => undefined,
    takesWrites: site.takesWrites,
    // With its memory wiped, Reknit takes an idle server for one that waits for a reshard.
    isWhole: () => site.isWhole(stage.wipedAt === -Infinity),
    writes: {
      surviving: () => copies().flatMap((keys) => [...keys]),
      served,
      isStranded: (key) => stranded.has(String(key)),
      isHidden: (key) => stranded.has(String(key)),
    },
  };
}
