import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/base/errors.ts";
import { newsReader } from "../../shared/inspect/timeline/news.ts";
import type { Step } from "../../shared/inspect/timeline/step.ts";
import { counted } from "../../shared/inspect/timeline/wording.ts";
import { type ClusterEvent, eventSchema } from "../../shared/model/event.ts";
import { formatKey } from "../../shared/model/names.ts";
import type { Queue } from "../../shared/model/queue.ts";

export interface Sender {
  /** Sends the step's events that no earlier step had. */
  send(step: Step): Promise<void>;
  sent(): number;
}

export interface SendOptions {
  queue: Queue;
  perSecond: number;
  /** Empty or left out for all. */
  types?: string[];
  clock?: { now(): number; sleep(ms: number): Promise<unknown> };
}

/** Events go evenly spaced, with no burst after a pause. Rechecks are left out: a pass asks for its own. */
export function sender({
  queue,
  perSecond,
  types = [],
  clock = { now: () => performance.now(), sleep },
}: SendOptions): Sender {
  const newsOf = newsReader();
  let due = -Infinity;
  let sent = 0;

  async function sendOne(event: ClusterEvent): Promise<void> {
    while (clock.now() < due) await clock.sleep(due - clock.now());
    due = clock.now() + 1000 / perSecond;
    const failure = await queue
      .send([event])
      .then((refused) => refused.length > 0 && "SQS did not accept it", messageOf);
    if (failure) throw new Error(`Stopped after sending ${counted(sent, "event")}: ${failure}`);
    sent += 1;
  }

  return {
    async send(step) {
      for (const { id, type, time, reason, object } of newsOf(step).events) {
        if (reason === "Recheck" || (types.length > 0 && !types.includes(type))) continue;
        const address = { source: `/sites/${step.site}`, subject: `${step.namespace}/${step.name}` };
        const { data: event } = eventSchema.safeParse({
          specversion: "1.0",
          id,
          type,
          time,
          ...address,
          data: { reason, object },
        });
        if (!event)
          throw new Error(`An event of ${formatKey(step)} at ${step.time} is not one that a function takes.`);
        await sendOne(event);
      }
    },
    sent: () => sent,
  };
}
