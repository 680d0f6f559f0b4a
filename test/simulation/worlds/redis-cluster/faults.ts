import { claims, pods } from "../../../../shared/kubernetes/resources.ts";
import type { ClusterSite, Disk } from "../../../models/redis-cluster-site.ts";
import { blockOf, type ClusterServer, owns } from "../../../models/redis-cluster.ts";
import { proveDead } from "../../dead-nodes.ts";
import type { Stage, World } from "../../stage.ts";

/** What outlives a pod. A container's restart keeps nodes.conf in every layout. */
export const layouts = [
  "everything on a volume",
  "snapshots on a volume",
  "data but no nodes.conf on a volume",
  "no volume",
] as const;

export interface Truth {
  site: ClusterSite;
  layout: (typeof layouts)[number];
  /** The data of servers that do not run. */
  disks: Map<string, Set<string>>;
  /** The key that an abandoned move has taken from its slot's owner. */
  move?: string;
  hasMoved?: boolean;
}

export function faultsOf(truth: Truth, stage: Stage): World["faults"] {
  const { site, layout, disks } = truth;
  const { dice } = stage;
  const freeIps: string[] = [];
  const saved = new WeakMap<ClusterServer, Disk>();
  const running = () => [...site.servers.keys()];
  const masters = () => running().filter((name) => owns(site.server(name)));
  const on = (fault: (name: string) => unknown) => () => {
    const name = stage.victim([...running(), ...masters()]);
    if (name) fault(name);
    return name;
  };
  const snapshotOf = ({ data, replid, offset }: ClusterServer): Disk => ({
    data: new Set(data),
    position: { replid, offset },
  });

  /** A server that is told to stop saves a snapshot first. */
  function stop(name: string, shown: Parameters<ClusterSite["stop"]>[1], keepsVolume = true): Disk {
    const server = site.server(name);
    const snapshot = shown === "gone" ? snapshotOf(server) : saved.get(server);
    const { config, data } = site.stop(name, shown);
    const isSamePod = shown === "ended";
    const disk = {
      "everything on a volume": { config, data },
      "snapshots on a volume": { config, ...snapshot },
      "data but no nodes.conf on a volume": { config: isSamePod ? config : undefined, data },
      "no volume": { config: isSamePod ? config : undefined },
    }[layout];
    if (!keepsVolume) return {};
    if ("data" in disk && disk.data) disks.set(name, disk.data);
    return disk;
  }

  function start(name: string, disk: Disk, ip?: string) {
    disks.delete(name);
    if (layout !== "no volume") site.kubernetes.put(claims, { metadata: { name: `data-${name}` } });
    site.start(name, disk, ip);
  }

  function startLater(name: string, disk: Disk) {
    stage.later(30_000, `${name} starts`, () => {
      const reused = dice.chance(0.3) ? freeIps.pop() : undefined;
      if (reused) stage.count("IP reused");
      start(name, disk, reused);
    });
  }

  function remove(name: string, keepsVolume = true) {
    freeIps.push(site.server(name).ip);
    startLater(name, stop(name, "gone", keepsVolume));
    if (!keepsVolume) site.kubernetes.remove(claims, `data-${name}`);
  }

  function crash(name: string) {
    const { ip } = site.server(name);
    const disk = stop(name, "ended");
    if (dice.chance(0.5)) start(name, disk, ip);
    else stage.later(20_000, `${name} starts in its pod`, () => start(name, disk, ip));
  }

  function cut(what: string, cuts: Set<string>, key: string) {
    if (cuts.has(key)) return;
    cuts.add(key);
    stage.later(60_000, what, () => cuts.delete(key));
  }

  /** Its pod goes on saying Running. If the node is only cut off, so does its server, until a person turns it off. */
  function silenceNode(name: string, runsOn: boolean) {
    const server = site.server(name);
    const powerOff = () => {
      const disk = stop(name, "running");
      stage.later(60_000, `Kubernetes is told that the node of ${name} is off`, () =>
        proveDead(site.kubernetes, name, stage, () => startLater(name, disk)),
      );
    };
    site.kubernetes.setNode(name, { ready: false });
    if (!runsOn) return powerOff();
    for (const set of [site.cuts, site.silent]) set.add(name);
    // A pod that is deleted by force runs on there.
    if (dice.chance(0.3)) site.kubernetes.remove(pods, name);
    stage.later(60_000, `the node of ${name} is turned off`, () => {
      for (const set of [site.cuts, site.silent]) set.delete(name);
      if (site.servers.get(name) === server) stage.destroying(powerOff);
      else site.kubernetes.setNode(name, { ready: true });
    });
  }

  function drain(name: string) {
    const server = site.server(name);
    site.kubernetes.setNode(name, { cordoned: true });
    stage.later(10_000, `${name} is evicted`, () => {
      if (site.servers.get(name) === server && !site.silent.has(name)) stage.destroying(() => remove(name));
      site.kubernetes.setNode(name, { cordoned: false });
    });
  }

  function abandonMove() {
    const source = site.masterOf(0);
    const target = dice.pick(
      masters()
        .filter((name) => site.server(name) !== source)
        .map(site.server),
    );
    if (!source || !target || truth.hasMoved || !site.isWhole() || site.cuts.size > 0) return undefined;
    [source.migrating, target.importing] = [target.id, source.id];
    const key = [...source.data].find((each) => blockOf(each) === 0);
    Object.assign(truth, { move: key, hasMoved: true });
    if (key && dice.chance(0.8)) site.reply(source, ["MIGRATE", target.ip, "KEYS", key]);
    return `${source.name} to ${target.name}`;
  }

  const reachable = (fault: (name: string) => unknown) => on((name) => !site.silent.has(name) && fault(name));
  const each = (names: string[], fault: (name: string) => unknown) =>
    [...new Set(names)]
      .filter((name) => site.servers.has(name) && !site.silent.has(name))
      .forEach((name) => fault(name));
  return {
    "pod deleted": reachable(remove),
    "pod deleted with its volume": reachable((name) => remove(name, false)),
    "two masters deleted": reachable((name) => each([name, dice.pick(masters())], remove)),
    "a shard deleted": reachable((name) =>
      each([name, ...site.replicasOf(site.server(name)).map((replica) => replica.name)], remove),
    ),
    "every pod deleted": on(() => each(running(), remove)),
    "server crashes": reachable(crash),
    "server saves a snapshot": on((name) => saved.set(site.server(name), snapshotOf(site.server(name)))),
    "server cut off from its peers": on((name) => cut(`${name} reaches its peers again`, site.cuts, name)),
    "link cut": on((name) =>
      cut(`a link of ${name} is mended`, site.cuts, `${name} ${dice.pick(running())}`),
    ),
    "server cut off from Reknit": on((name) => cut(`${name} answers Reknit again`, site.silent, name)),
    "node dies": reachable((name) => silenceNode(name, false)),
    "two masters' nodes die": reachable((name) =>
      each([name, dice.pick(masters())], (one) => silenceNode(one, false)),
    ),
    "node is cut off": reachable((name) => silenceNode(name, true)),
    "node is drained": reachable(drain),
    "a person asks for a switchover": on((name) => site.askForSwitchover(name)),
    "a slot's move is abandoned": abandonMove,
  };
}
