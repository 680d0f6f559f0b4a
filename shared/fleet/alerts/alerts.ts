import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { RecordStore } from "../records.ts";
import { type Fault, idOf, type Topic } from "./alert.ts";
import { type Alert, alertSchema, openEpisode, raised, resolved } from "./episodes.ts";
import { truncate } from "./truncate.ts";

const messageLimit = 4000;

export interface AlertsDependencies {
  records: RecordStore;
  /** Asks for `deliver` to run elsewhere, after the delay. If this is lost, the next sweep delivers. */
  deliverIn(delayMs: number): Promise<void>;
  log: Log;
  now: () => number;
}

export type OpenAlert = Fault & { topic: Topic };

/** Records which alerts are open. Sinks are told separately, by `deliver`, so a slow sink cannot hold up a pass. */
export interface Alerts {
  /** Raises the topic's alert, or with no fault, resolves it. Saying the same again does nothing. */
  set(topic: Topic, fault: Fault | undefined): Promise<void>;
  /** Adopts an alert that an earlier process raised, so that this one can resolve it. No sink is told. */
  inherit(topic: Topic, fault: Fault): Promise<void>;
  /** Forgets it, and tells no sink. */
  disown(topic: Topic): Promise<void>;
  open(): Promise<OpenAlert[]>;
}

export function alertsIn(dependencies: AlertsDependencies): Alerts {
  const { log, now } = dependencies;
  const alerts = dependencies.records("alert", alertSchema);

  async function change(topic: Topic, next: (last?: Alert) => Alert | undefined): Promise<void> {
    let changed = false;
    const alert = await alerts.change(idOf(topic), (last) => {
      const value = next(last);
      changed ||= Boolean(openEpisode(last)) !== Boolean(openEpisode(value));
      return value;
    });
    if (!changed) return;
    log.info(`${openEpisode(alert) ? "Raised" : "Resolved"} the alert ${idOf(topic)}`);
    await dependencies
      .deliverIn(0)
      .catch((error) => log.warn(`An alert waits for the next sweep: ${messageOf(error)}`));
  }

  return {
    set(topic, fault) {
      const brief = fault && { ...fault, message: truncate(fault.message, messageLimit) };
      return change(topic, (last) => (brief ? raised(last, topic, brief, now()) : resolved(last, now())));
    },
    async inherit(topic, fault) {
      const episode = { ...fault, raisedAt: now(), inherited: true, told: {} };
      await alerts.change(idOf(topic), (last) => last ?? { topic, episodes: [episode] });
    },
    async disown(topic) {
      await alerts.change(idOf(topic), () => undefined);
    },
    open: async () =>
      (await alerts.all()).flatMap((alert) => {
        const open = openEpisode(alert);
        return open
          ? [{ topic: alert.topic, code: open.code, message: open.message, since: open.since }]
          : [];
      }),
  };
}
