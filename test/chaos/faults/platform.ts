import { setTimeout as sleep } from "node:timers/promises";
import { clusterFromWithin, restartApiServerIn } from "../../lab/machine/api-server.ts";
import { stateFolder } from "../../lab/paths.ts";
import type { FollowedJournal } from "../journal.ts";
import type { Reknit } from "../reknit.ts";
import type { PlatformFault } from "../schedule.ts";

const waitForHealMs = 15_000;

/** Faults of Reknit and the API server. Both engines share those, so they come one at a time. */
export function platformOf(reknit: Reknit, journal: FollowedJournal) {
  let last: Promise<unknown> = Promise.resolve();

  function undisturbed<Result>(work: () => Promise<Result>) {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  }

  async function strike({ kind, afterMs, forMs }: PlatformFault, namespace: string, onBegin: () => void) {
    const stayDown = () => sleep(forMs);
    if (kind === "kill-reknit-mid-heal") {
      await journal.nextHeal(namespace, waitForHealMs);
      // A pass's commands take some milliseconds each.
      await sleep(forMs % 40);
    } else await sleep(afterMs);
    onBegin();
    if (kind === "restart-api-server")
      await restartApiServerIn(stateFolder, stayDown, clusterFromWithin(stateFolder));
    else await reknit.kill(stayDown);
  }

  return {
    undisturbed,
    strike: (...args: Parameters<typeof strike>) => undisturbed(() => strike(...args)),
  };
}
export type Platform = ReturnType<typeof platformOf>;
