import { setMaxListeners } from "node:events";
import { messageOf } from "../base/errors.ts";
import type { Log, LogFields } from "../base/log.ts";
import type { Site } from "../fleet/sites/site.ts";
import { healInWords } from "../inspect/timeline/wording.ts";
import { isWorthShowing, type JournalEntry } from "../model/journal.ts";
import { formatKey } from "../model/names.ts";
import { findingsOf } from "../reconcile/losses.ts";
import type { RecentLists } from "../reconcile/namespace-lists.ts";
import { type FinishedPass, type PassRequest, runPass } from "../reconcile/pass.ts";
import type { PasswordsRead } from "../reconcile/secrets.ts";
import { describeAction } from "../reconcile/summary.ts";
import type { Runtime } from "./runtime.ts";

const levels = { info: "info", warning: "warn", critical: "error" } as const;

/** What this process's passes have read at one site. */
interface Remembered {
  passwordsRead: PasswordsRead;
  recentLists: RecentLists;
}
const rememberedBySite = new Map<string, Remembered>();

/** Each site has its own, since a cluster's UID is only its site's word, and is copied with a backup of etcd. */
function rememberedAt(name: string, { registeredAt }: Site): Remembered {
  const id = `${name}/${registeredAt}`;
  const remembered: Remembered = rememberedBySite.get(id) ?? {
    passwordsRead: new Map(),
    recentLists: new Map(),
  };
  rememberedBySite.set(id, remembered);
  return remembered;
}

/** Runs a pass, and logs what it journals under the ids of the events that caused it. It never rejects. */
export async function loggedPass(
  request: PassRequest & Pick<FinishedPass, "forwarder">,
  site: Site,
  runtime: Runtime,
): Promise<FinishedPass> {
  const log = withFields(runtime.log, {
    cluster: formatKey(request.key),
    pass: request.id,
    eventIds: request.triggers.map(({ id }) => id),
  });
  const journal = {
    append(entry: JournalEntry): Promise<void> {
      logEntry(log, entry);
      return runtime.journal.append(entry, site.registeredAt);
    },
  };
  const began = Date.now();
  let ending: Pick<FinishedPass, "result" | "error">;
  const loan = runtime.connections?.lend(request);
  try {
    // Nothing kills a pass in `reknit run`, so its client is cut off before the lease ends.
    const signal = AbortSignal.timeout(Math.max(Math.floor(request.deadline - began), 0));
    setMaxListeners(0, signal);
    if (loan) signal.addEventListener("abort", loan.end);
    const kubernetes = site.connect(signal);
    const { engines } = runtime;
    ending = {
      result: await runPass(request, {
        kubernetes,
        journal,
        log,
        now: Date.now,
        engines,
        ...rememberedAt(request.key.site, site),
        loan,
        lease: site.lease,
      }),
    };
  } catch (error) {
    log.error(`The pass failed: ${messageOf(error)}`);
    ending = { error };
  }
  loan?.end();

  const finished = { ...request, ...ending, tookMs: Date.now() - began };
  try {
    await runtime.afterPass?.(finished);
  } catch (error) {
    log.warn(`Could not report the pass: ${messageOf(error)}`);
  }
  return finished;
}

function logEntry(log: Log, entry: JournalEntry): void {
  const { kind } = entry;
  if (kind === "plan") {
    const { state, summary } = entry.plan;
    log.info(`${entry.concern} is ${state}: ${summary}`, { kind });
    for (const { message, ...finding } of findingsOf(entry.plan))
      log[levels[finding.severity]](message, { kind, ...finding });
    for (const { repair, cause } of entry.holds) log.info(`Holding back ${repair} (${cause})`, { kind });
  } else if (kind === "outcome") {
    for (const outcome of entry.outcomes.filter(isWorthShowing)) {
      const { verb, target, result, reason, detail } = outcome;
      const level = result === "failed" ? "warn" : "info";
      log[level](`${describeAction(outcome)}: ${result}. ${reason}`, { kind, verb, target, detail });
    }
  } else if (kind === "healed") log[entry.lostWrites ? "warn" : "info"](healInWords(entry), { kind });
}

function withFields(log: Log, shared: LogFields): Log {
  return {
    info: (message, fields) => log.info(message, { ...shared, ...fields }),
    warn: (message, fields) => log.warn(message, { ...shared, ...fields }),
    error: (message, fields) => log.error(message, { ...shared, ...fields }),
  };
}
