import * as z from "zod";
import { Refused } from "../../../shared/fleet/sites/site.ts";
import { type ClusterEvent, functionOf } from "../../../shared/model/event.ts";
import { timeoutMs } from "../../../shared/model/limits.ts";
import type { FinishedPass } from "../../../shared/reconcile/pass.ts";
import { reconcileOn } from "../../../shared/runtime/handler.ts";
import type { Backend, Runtime } from "../../../shared/runtime/runtime.ts";
import { asFunction } from "../../lab/aws/roles.ts";
import { scriptedSite } from "../reconcile/scripted.ts";

/** The real functions on a backend, with one scripted cluster to mend. */
export function rigOn(backend: Backend) {
  const site = scriptedSite();
  const passes: FinishedPass[] = [];
  const logged: Record<string, unknown>[] = [];
  const note = (message: string, fields = {}) => void logged.push({ message, ...fields });
  const { membership, services } = site;
  const runtime: Runtime = {
    ...backend,
    sites: {
      async admit(name) {
        if (name !== site.key.site) throw new Refused(`Unknown site "${name}".`);
        return { connect: () => site.kubernetes };
      },
    },
    log: { info: note, warn: note, error: note },
    afterPass: (pass) => void passes.push(pass),
    engines: { redisSentinel: { spec: z.unknown(), pods: () => [], membership, services } },
  };
  return { site, key: site.key, passes, logged, runtime };
}

/** Keeps what the functions send, for a test to deliver by hand. */
export function interceptSends(runtime: Runtime) {
  const sent: { event: ClusterEvent; delayMs?: number }[] = [];
  runtime.queue = {
    async send(events, options) {
      sent.push(...events.map((event) => ({ event, delayMs: options?.delayMs })));
      return [];
    },
  };
  return sent;
}

export const queueNow = () => performance.timeOrigin + performance.now();

interface Delivery {
  sentAt?: number;
  receives?: number;
  remainingMs?: number;
}

/** Invokes the events' function as Lambda would, and gives the ids of those that failed. */
export async function deliver(runtime: Runtime, events: ClusterEvent[], delivery: Delivery = {}) {
  const { sentAt = queueNow(), receives = 1, remainingMs = timeoutMs } = delivery;
  const attributes = {
    SentTimestamp: String(sentAt),
    ApproximateFirstReceiveTimestamp: String(queueNow()),
    ApproximateReceiveCount: String(receives),
  };
  const Records = events.map((event) => ({ messageId: event.id, body: JSON.stringify(event), attributes }));
  const name = functionOf(events[0]!);
  const { batchItemFailures } = await asFunction(name, () =>
    reconcileOn(name, runtime)({ Records }, { getRemainingTimeInMillis: () => remainingMs }),
  );
  return batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
}

export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
