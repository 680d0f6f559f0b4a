import { type ClusterEvent, eventIn, type FunctionName, functionNames } from "../../../shared/model/event.ts";
import type { JournalEntry } from "../../../shared/model/journal.ts";
import type { ClusterKey } from "../../../shared/model/names.ts";
import type { ConcernName } from "../../../shared/model/plan.ts";
import type { Handler, Handlers } from "../../../shared/runtime/handler.ts";
import { pendingConcerns } from "../../../shared/runtime/lock.ts";
import type { Backend } from "../../../shared/runtime/runtime.ts";

/** One step of an event's path. `sent` is told as the call to the queue begins, and the others once they are done. */
export type Step =
  | { kind: "sent"; event: ClusterEvent; delayMs: number }
  | { kind: "received"; event: ClusterEvent; by: FunctionName }
  | { kind: "locked"; key: ClusterKey; concerns: ConcernName[] }
  | { kind: "contended"; key: ClusterKey }
  | { kind: "journalled"; entry: JournalEntry }
  | { kind: "released"; key: ClusterKey };

export type OnStep = (step: Step) => void;

export function watchedBackend(backend: Backend, onStep: OnStep): Backend {
  const { queue, lock, journal } = backend;
  return {
    ...backend,
    queue: {
      ...queue,
      send(events, options) {
        for (const event of events) onStep({ kind: "sent", event, delayMs: options?.delayMs ?? 0 });
        return queue.send(events, options);
      },
    },
    lock: {
      ...lock,
      async take(key, request) {
        const held = await lock.take(key, request);
        if (held) onStep({ kind: "locked", key, concerns: pendingConcerns(held) });
        else onStep({ kind: "contended", key });
        return held;
      },
      async release(key, held) {
        const released = await lock.release(key, held);
        if (released) onStep({ kind: "released", key });
        return released;
      },
      async abandon(key, owner) {
        await lock.abandon(key, owner);
        onStep({ kind: "released", key });
      },
    },
    journal: {
      async append(entry) {
        await journal.append(entry);
        onStep({ kind: "journalled", entry });
      },
    },
  };
}

export function watchedHandlers(handlers: Handlers, onStep: OnStep): Handlers {
  const watched =
    (by: FunctionName): Handler =>
    (batch, context) => {
      for (const { body } of batch.Records) {
        const event = eventIn(body);
        if (event) onStep({ kind: "received", event, by });
      }
      return handlers[by](batch, context);
    };
  return Object.fromEntries(functionNames.map((name) => [name, watched(name)])) as Handlers;
}
