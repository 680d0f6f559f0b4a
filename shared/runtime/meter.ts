import type { FinishedPass } from "../reconcile/pass.ts";
import type { Runtime } from "./runtime.ts";

/** Where a backend's metrics go. No call waits or throws. */
export interface Meter {
  pass(pass: FinishedPass): void;
  /** A function left its work to another, which had the cluster's lock. */
  lockWait(): void;
  /** A message went straight to the dead-letter queue. */
  refusal(): void;
}

/** The same runtime, reporting to a meter. */
export function metered(runtime: Runtime, meter: Meter): Runtime {
  return {
    ...runtime,
    lock: {
      ...runtime.lock,
      async take(key, request) {
        const held = await runtime.lock.take(key, request);
        if (!held) meter.lockWait();
        return held;
      },
    },
    async deadLetter(letter) {
      await runtime.deadLetter(letter);
      meter.refusal();
    },
    afterPass(pass) {
      meter.pass(pass);
      return runtime.afterPass?.(pass);
    },
  };
}
