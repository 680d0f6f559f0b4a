import pMap from "p-map";
import { messageOf } from "../base/errors.ts";
import { groupBy } from "../base/group-by.ts";
import type { Log } from "../base/log.ts";
import { within } from "../base/within.ts";
import { keyOf } from "../model/event.ts";
import { formatKey } from "../model/names.ts";
import { idsOf, type Message, type QueueRecord } from "./message.ts";

/** If all of a message's clusters started at once, their probes could time out waiting for the CPU. */
export const bundledAtOnce = 3;
/** A resync that takes longer is waiting for its site and not for the CPU, so the next may start beside it. */
const slotMs = 1000;

/** A resync that came in another cluster's message, in `data.others`. */
export interface BundledResync {
  message: Message;
  record: QueueRecord;
}

/** Runs a few at a time for each site. One that fails does not fail the message, and waits for its next resync. */
export async function runBundledResyncs(
  bundled: BundledResync[],
  log: Log,
  resync: (one: BundledResync) => Promise<void>,
): Promise<void> {
  const begun: Promise<void>[] = [];

  function begin(one: BundledResync): Promise<void> {
    const done = resync(one).catch((error: unknown) =>
      log.warn("A resync is left to the next", {
        cluster: formatKey(keyOf(one.message.event)),
        ...idsOf(one.record),
        error: messageOf(error),
      }),
    );
    begun.push(done);
    return within(slotMs, done).catch(() => {});
  }

  const bySite = groupBy(bundled, ({ message }) => message.event.source);
  await Promise.all([...bySite.values()].map((own) => pMap(own, begin, { concurrency: bundledAtOnce })));
  await Promise.all(begun);
}
