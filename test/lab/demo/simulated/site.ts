import type { WebSocket } from "ws";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { forwardPort } from "../../../bench/fleet/site/port-forward.ts";
import { redisNames, redisSite } from "../../../models/redis-site.ts";
import { diceFor } from "../../../simulation/dice.ts";
import { newStage } from "../../../simulation/stage.ts";
import { lifeOf } from "../../../simulation/worlds/redis/life.ts";
import { advisedMaster, groupsOf, sentinelsOf, type Truth } from "../../../simulation/worlds/redis/truth.ts";
import { tell } from "../print.ts";
import { serveKubernetes } from "./api-server.ts";

const tickMs = 250;
/** About what a kubelet takes to start a pod whose image it has. */
const podStartMs = 1500;
const evicted = {
  phase: "Failed",
  reason: "Evicted",
  message: "The node was low on resource: memory.",
  containerStatuses: [{ name: "server", state: { terminated: { exitCode: 137 } } }],
};

/**
 * The simulation's Redis cluster, on the real clock and behind an API server. Its pods are replaced as controllers would
 * replace them, Sentinel does its own work, and a client writes an order four times a second.
 */
export async function startSimulatedSite() {
  const model = redisSite();
  const startedAt = Date.now();
  let ticks = 0;
  const truth: Truth = {
    // Redis's and Sentinel's timers count ticks. So a machine that stalls Reknit stalls them too, and loses it no race.
    site: { ...model, now: () => startedAt + ticks * tickMs },
    cutOff: new Set(),
    followed: new Set(),
    disks: new Map(),
    stranded: new Map(),
    boots: "as a replica",
    volumes: false,
  };
  // With these dice, no replica ever lags.
  const live = lifeOf(truth, newStage({ ...diceFor(1), chance: () => true }));
  const orders: string[] = [];
  const tunnels = new Map<WebSocket, () => boolean>();
  const starting = new Set<NodeJS.Timeout>();
  let sentinelsMade = 0;

  const processIn = (pod: string) => model.hosts.get(pod)?.redis ?? model.hosts.get(pod)?.sentinel;
  const catchUpWithClock = () => model.advance(Date.now() - model.now());

  function order(master = advisedMaster(model)) {
    if (!master || (model.redis(master).pausedUntil ?? 0) > model.now()) return;
    orders.push(`order:${orders.length + 1}`);
    model.write(master, orders.at(-1)!);
  }

  function closeDeadTunnels() {
    for (const [tunnel, isAlive] of tunnels) if (!isAlive()) tunnel.close();
  }

  /** A StatefulSet's pod comes back under its name, and a Deployment's under a new one. Either is blank. */
  function replace(pod: string) {
    closeDeadTunnels();
    const next = redisNames.includes(pod) ? pod : `sentinel-${(sentinelsMade += 1)}`;
    const timer = setTimeout(() => {
      starting.delete(timer);
      model.start(next);
      tell("kubelet", `starts ${next}, which is blank`);
    }, podStartMs);
    starting.add(timer);
  }

  catchUpWithClock();
  const server = await serveKubernetes(model.kubernetes, (tunnel, pod) => {
    const reached = processIn(pod);
    tunnels.set(tunnel, () => reached !== undefined && processIn(pod) === reached);
    tunnel.on("close", () => tunnels.delete(tunnel));
    forwardPort(tunnel, model, pod, catchUpWithClock);
    closeDeadTunnels();
  });
  const ticking = setInterval(() => {
    ticks += 1;
    catchUpWithClock();
    order();
    live();
  }, tickMs);

  return {
    key: { site: "simulated", namespace: model.key.namespace, name: model.key.name },
    kubeconfig: server.kubeconfig,
    status: model.status,
    edit: model.edit,
    master: () => advisedMaster(model),
    replicas: () => redisNames.filter((name) => model.hosts.get(name)?.redis?.linked),
    sentinels: () => sentinelsOf(model),
    /** Whether three sentinels name the master. */
    isWatched: () =>
      groupsOf(model).filter(
        ({ master }) => model.network.redisAt(master)?.upstream === undefined && model.network.isUp(master),
      ).length === 3,
    isStartingPods: () => starting.size > 0,
    /** How many orders the client has had acknowledged, and how many of those the master has. */
    orders() {
      const master = advisedMaster(model);
      const kept =
        master === undefined ? undefined : orders.filter((key) => model.redis(master).data.has(key));
      return { acknowledged: orders.length, kept: kept?.length };
    },
    deletePod: (pod: string) => {
      model.stop(pod);
      replace(pod);
    },
    /** The kubelet ends the sentinel, and leaves its pod behind. */
    evict: (sentinel: string) => {
      model.hosts.delete(sentinel);
      model.kubernetes.put(pods, { metadata: { name: sentinel }, status: evicted });
      replace(sentinel);
    },
    /** It comes back at once, at the same address and with no data, and the client writes to it. */
    crash: (master: string) => {
      model.restart(master, { upstream: undefined });
      closeDeadTunnels();
      order(master);
    },
    close() {
      clearInterval(ticking);
      for (const timer of starting) clearTimeout(timer);
      server.close();
    },
  };
}

export type SimulatedSite = Awaited<ReturnType<typeof startSimulatedSite>>;
