import { createHash } from "node:crypto";
import { sameRoundShare } from "../model/resync.ts";
import type { ClusterName } from "./classifier/classifier.ts";

export interface Resync {
  /** Does nothing for a cluster that is already included. */
  include(cluster: ClusterName): void;
  exclude(cluster: ClusterName): void;
  stop(): void;
}

export interface Spread {
  site?: string;
  /** About how many clusters are due at the same moment. */
  together?: number;
}

interface Slot {
  clusters: Map<string, ClusterName>;
  timer: NodeJS.Timeout;
}

/**
 * Calls `due` for each cluster once a period. Its place in the period follows from its name and the
 * clock, so that a site's forwarders agree on it without speaking to each other.
 */
export function resyncEvery(
  periodMs: number,
  due: (cluster: ClusterName) => void,
  { site = "", together = 1 }: Spread = {},
): Resync {
  const slots = new Map<number, Slot>();
  const dueAt = new Map<string, number>();
  const keyOf = ({ namespace, name }: ClusterName): string => `${namespace}/${name}`;
  // One forwarder is a little ahead, so that the other's resync finds the work begun.
  const offset = shareOf(site) + (Math.random() * sameRoundShare) / 2;

  function nextTime(key: string): number {
    const count = together > 1 ? Math.ceil(dueAt.size / together) : 2 ** 32;
    const place = offset + Math.floor(shareOf(key) * count) / count;
    const periods = Math.ceil(Date.now() / periodMs + sameRoundShare - place);
    return Math.ceil((periods + place) * periodMs);
  }

  function schedule(key: string, cluster: ClusterName): void {
    dueAt.set(key, 0);
    const time = nextTime(key);
    const slot = slots.get(time) ?? {
      clusters: new Map<string, ClusterName>(),
      timer: setTimeout(() => fire(time), time - Date.now()),
    };
    slot.clusters.set(key, cluster);
    slots.set(time, slot);
    dueAt.set(key, time);
  }

  function fire(time: number): void {
    const clusters = slots.get(time)?.clusters ?? [];
    slots.delete(time);
    for (const [key, cluster] of clusters) {
      schedule(key, cluster);
      due(cluster);
    }
  }

  return {
    include({ namespace, name }) {
      const key = keyOf({ namespace, name });
      if (!dueAt.has(key)) schedule(key, { namespace, name });
    },
    exclude(cluster) {
      const key = keyOf(cluster);
      slots.get(dueAt.get(key) ?? 0)?.clusters.delete(key);
      dueAt.delete(key);
    },
    stop() {
      for (const { timer } of slots.values()) clearTimeout(timer);
      slots.clear();
    },
  };
}

/** From 0 to 1, evenly. */
function shareOf(name: string): number {
  return createHash("sha256").update(name).digest().readUInt32BE() / 2 ** 32;
}
