import pMap from "p-map";
import { messageOf } from "../base/errors.ts";
import { groupBy } from "../base/group-by.ts";
import type { Log } from "../base/log.ts";
import { within } from "../base/within.ts";
import { keyOf } from "../model/event.ts";
import { formatKey } from "../model/names.ts";
import { idsOf, type Message, type QueueRecord } from "./message.ts";

/** Were a message's clusters all to start at once, their probes could time out waiting for the CPU. */
export const othersAtOnce = 3;
/** One that takes longer is waiting for its site, and makes way for the next. */
const makesWayMs = 1000;

/** A cluster whose resync shares another's message. */
export interface Other {
  message: Message;
  record: QueueRecord;
}

/** Runs a few at a time for each site. One that fails does not fail the message, and waits for its next resync. */
export async function resyncOthers(
  others: Other[],
  log: Log,
  resync: (other: Other) => Promise<void>,
): Promise<void> {
  const begun: Promise<void>[] = [];

  function begin(other: Other): Promise<void> {
    const done = resync(other).catch((error: unknown) =>
      log.warn("A resync is left to the next", {
        cluster: formatKey(keyOf(other.message.event)),
        ...idsOf(other.record),
        error: messageOf(error),
      }),
    );
    begun.push(done);
    return within(makesWayMs, done).catch(() => {});
  }

  const bySite = groupBy(others, ({ message }) => message.event.source);
  await Promise.all([...bySite.values()].map((own) => pMap(own, begin, { concurrency: othersAtOnce })));
  await Promise.all(begun);
}
