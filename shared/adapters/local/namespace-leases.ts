import pMap from "p-map";
import { campaign, type Lease, type LeaseOptions } from "../../kubernetes/lease.ts";
import { namespaceLeaseName } from "../../kubernetes/permissions.ts";

/** However many namespaces there are, their Leases take fewer writes than this. */
const renewalsPerSecond = 20;
const tidyMs = 10_000;
const releaseWithinMs = 10_000;

export interface NamespaceLeasesOptions extends Pick<
  LeaseOptions,
  "kubernetes" | "identity" | "log" | "pages"
> {
  onTerm(namespace: string): void;
  /** The namespaces that have a cluster. The Lease of any other is given up. */
  inUse(): Set<string>;
}

export interface NamespaceLeases {
  /** Competes for the namespace's Lease from now on. */
  join(namespace: string): Lease;
  of(namespace: string): Lease | undefined;
  all(): Lease[];
  /** Stops renewing every Lease, without releasing it. */
  abandon(): void;
  release(): Promise<void>;
}

/** A process watches whole namespaces, so any two that watch the same cluster compete for that namespace's Lease. */
export function namespaceLeases(options: NamespaceLeasesOptions): NamespaceLeases {
  const joined = new Map<string, Lease>();
  const slackSeconds = (): number => Math.floor(joined.size / renewalsPerSecond);
  const tidying = setInterval(tidy, tidyMs).unref();

  function tidy(): void {
    const inUse = options.inUse();
    for (const [namespace, lease] of joined) {
      if (inUse.has(namespace)) continue;
      lease.abandon();
      joined.delete(namespace);
    }
  }

  function abandon(): void {
    for (const lease of joined.values()) lease.abandon();
    joined.clear();
  }

  return {
    join(namespace) {
      const ref = { namespace, name: namespaceLeaseName };
      const onTerm = (): void => options.onTerm(namespace);
      const lease = joined.get(namespace) ?? campaign({ ...options, ref, onTerm, slackSeconds });
      joined.set(namespace, lease);
      return lease;
    },
    of: (namespace) => joined.get(namespace),
    all: () => [...joined.values()],
    abandon,
    async release() {
      clearInterval(tidying);
      const leaving = [...joined.values()];
      abandon();
      // An API server that hangs must not keep the process from ending. What is left expires.
      const end = performance.now() + releaseWithinMs;
      await pMap(leaving, (lease) => (performance.now() < end ? lease.release() : undefined), {
        concurrency: 32,
      });
    },
  };
}
