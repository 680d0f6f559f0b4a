import type { Site, Sites } from "../../fleet/sites/site.ts";
import type { Kubernetes, ObjectRef } from "../../kubernetes/api.ts";
import { campaign, type Lease } from "../../kubernetes/lease.ts";
import { namespaceLeaseName } from "../../kubernetes/permissions.ts";
import { eventSchema, functionNames, keyOf, newEvent } from "../../model/event.ts";
import { type ClusterKey, formatKey } from "../../model/names.ts";
import type { Queue } from "../../model/queue.ts";
import type { Handler, Handlers } from "../../runtime/handler.ts";
import { clientForTerm, refusingClient } from "./fence.ts";
import { namespaceLeases, type NamespaceLeasesOptions } from "./namespace-leases.ts";

/** It is longer than the wait for a dead holder's Lease, so that a restarted process keeps its open alerts. */
const handedOverAfterMs = 60_000;

/** Makes this process the only one that acts in a namespace. All of them watch, so a standby starts warm. */
export interface LeaderElection extends Pick<Lease, "working" | "release"> {
  /** It holds a Lease that lets it act, or nothing has needed one yet. */
  acting(): boolean;
  /** Other processes do all of the work. */
  standsBy(): boolean;
  /**
   * It acts in the namespace, or it cannot use the Lease and knows of no other holder. So a holder that is cut off
   * goes on saying that its clusters are unknown, and a standby that is cut off says nothing.
   */
  answersFor(namespace: string): boolean;
  /** The latest attempt at one of the Leases failed. */
  fails(): boolean;
  /** The process that has the shared Lease, if it is another and has lately been seen to renew it. */
  liveRival(): string | undefined;
  holdsShared(): boolean;
  /** It aborts as soon as this process may no longer act in the namespace. Undefined if it may not now. */
  termIn(namespace: string): AbortSignal | undefined;
  /** While another process has the Lease, the handlers only note which clusters to look at once this one wins it. */
  gate(handlers: Handlers): Handlers;
  /** The sites' clients work only for as long as the Lease is surely held. */
  fence(sites: Sites): Sites;
}

export interface LeaderElectionOptions extends Omit<NamespaceLeasesOptions, "onTerm"> {
  /** A Lease that replicas share. Only its holder competes for the namespaces. */
  ref?: Required<ObjectRef>;
  /** Called each time that this process begins to hold that Lease, before its first pass. */
  onSharedTerm?(term: AbortSignal): void;
  /** Another process has been looking after this cluster, and now has its alerts. */
  onHandedOver(key: ClusterKey): Promise<void>;
}

export function leaderElection(queue: Queue, options: LeaderElectionOptions): LeaderElection {
  const { ref } = options;
  const missed = new Map<string, { key: ClusterKey; since: number }>();
  // Replicas use one identity for the namespaces' Leases, so the next holder of the shared Lease need not wait for those too.
  const identity = ref ? `holder of ${ref.namespace}/${ref.name}` : options.identity;
  const namespaces = namespaceLeases({ ...options, identity, onTerm: wakeMissed });
  const shared = ref && campaign({ ...options, ref, onTerm: onSharedTerm });

  function onSharedTerm(): void {
    const term = shared?.term();
    term?.addEventListener("abort", () => namespaces.abandon());
    if (term) options.onSharedTerm?.(term);
    wakeMissed();
  }

  function wakeMissed(namespace?: string): void {
    const keys = [...missed.values()].map(({ key }) => key);
    const woken = keys.filter((key) => namespace === undefined || key.namespace === namespace);
    for (const key of woken) missed.delete(formatKey(key));
    void queue.send(woken.map((key) => newEvent("cluster-changed", key, { reason: "Takeover" })));
  }

  /** The Lease that decides whether this process may act in the namespace. */
  function leaseFor(namespace: string): Lease | undefined {
    return shared && !shared.term() ? shared : namespaces.of(namespace);
  }

  /** A Lease is renewed in the background, so while it is held this makes no request. */
  async function isOurs(key: ClusterKey): Promise<boolean> {
    await shared?.settled();
    if (!shared || shared.term()) await namespaces.join(key.namespace).settled();
    const lease = leaseFor(key.namespace);
    if (lease?.term()) return true;

    const { since } = missed.get(formatKey(key)) ?? { since: performance.now() };
    missed.set(formatKey(key), { key, since });
    // If the Lease cannot be used, perhaps nobody acts. The pass then fails, so that a person hears of it.
    if (lease?.failure() !== undefined) return true;
    if (performance.now() - since >= handedOverAfterMs) await options.onHandedOver(key);
    return false;
  }

  const gated =
    (handler: Handler): Handler =>
    async ({ Records }, context) => {
      const keys = Records.map(({ body }) => keyOf(eventSchema.parse(JSON.parse(body))));
      const ours = await Promise.all(keys.map(isOurs));
      const kept = Records.filter((_, index) => ours[index]);
      return kept.length > 0 ? handler({ Records: kept }, context) : { batchItemFailures: [] };
    };

  function connect(site: Site, namespace: string, pass: AbortSignal): Kubernetes {
    const lease = leaseFor(namespace);
    const term = lease?.term();
    if (term) return clientForTerm(site, term, pass);
    const failure = lease?.failure();
    const message = failure
      ? `Reknit heals nothing in namespace ${namespace}, because it cannot use the Lease that keeps a second process from acting: ${failure}`
      : "This process no longer holds the Lease.";
    return refusingClient(site.connect(pass), message);
  }

  const deciding = (): Lease[] => (shared && !shared.term() ? [shared] : namespaces.all());

  return {
    acting: () => deciding().length === 0 || deciding().some((lease) => lease.term()),
    standsBy: () => deciding().length > 0 && deciding().every((lease) => !lease.term() && lease.working()),
    answersFor(namespace) {
      const lease = leaseFor(namespace);
      return lease !== undefined && (lease.term() !== undefined || (!lease.working() && !lease.sawRival()));
    },
    fails: () => deciding().some((lease) => !lease.working()),
    liveRival: () => shared?.liveRival(),
    termIn: (namespace) => leaseFor(namespace)?.term(),
    holdsShared: () => shared?.term() !== undefined,
    working: () => shared?.working() ?? true,
    async release() {
      // A replica leaves the namespaces to the next, so that no other process takes them during a rollout.
      await shared?.release();
      await namespaces.release();
    },
    gate: (handlers) =>
      Object.fromEntries(functionNames.map((name) => [name, gated(handlers[name])])) as Handlers,
    fence: (sites) => ({
      async admit(name, sender, namespace = "") {
        const site = await sites.admit(name, sender, namespace);
        return { ...site, lease: namespaceLeaseName, connect: (pass) => connect(site, namespace, pass) };
      },
    }),
  };
}
