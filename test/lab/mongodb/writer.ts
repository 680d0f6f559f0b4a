import { setTimeout as sleep } from "node:timers/promises";
import type { Clients } from "./clients.ts";

const pauseMs = { betweenWrites: 100, betweenLooks: 200, afterFailure: 500 };

export interface Writer {
  /** The id of every order that was acknowledged. */
  acknowledged: number[];
  /** Which of those this pod lacks, once it has all that it is going to get. */
  lackedBy(pod: string): Promise<number[]>;
  stop(): void;
}

/** A client that, like a driver, inserts orders on whichever of these pods says that it is the primary. */
export function startWriter(
  clients: Clients,
  pods: string[],
  { w = "majority", onAcknowledged }: { w?: "majority" | 1; onAcknowledged?: () => void } = {},
): Writer {
  const acknowledged: number[] = [];
  const state = { lastId: 0, stopped: false };
  const ordersOn = async (pod: string) =>
    (await clients.of(pod)).db("shop").collection<{ _id: number }>(`orders-${w}`);

  async function writeThrough(pod: string): Promise<void> {
    while (!state.stopped && !(await clients.ask(pod, { hello: 1 })).isWritablePrimary)
      await sleep(pauseMs.betweenLooks);
    while (!state.stopped) {
      const id = ++state.lastId;
      await (await ordersOn(pod)).insertOne({ _id: id }, { writeConcern: { w, wtimeoutMS: 3000 } });
      acknowledged.push(id);
      onAcknowledged?.();
      await sleep(pauseMs.betweenWrites);
    }
  }

  async function keepWriting(pod: string): Promise<void> {
    while (!state.stopped) await writeThrough(pod).catch(() => sleep(pauseMs.afterFailure));
  }

  for (const pod of pods) void keepWriting(pod);
  return {
    acknowledged,
    async lackedBy(pod) {
      const sought = [...acknowledged];
      const orders = await ordersOn(pod);
      // The oplog is applied in order, so a member that has a later order has every earlier one that the set kept.
      const later = await orders.findOne({ _id: { $gte: Math.max(...sought) } });
      if (!later) throw new Error(`${pod} has yet to catch up`);
      const held = new Set((await orders.find().toArray()).map(({ _id }) => _id));
      return sought.filter((id) => !held.has(id));
    },
    stop: () => void (state.stopped = true),
  };
}
