import type { Stage, World } from "./stage.ts";

/** A cluster that takes no writes has paged after this long. */
const pageWithinMs = 180_000;
/** A fault that heals within two minutes pages nobody. Reknit's last look at it may be a few seconds old. */
const quietMs = 115_000;
/** Whether the cluster is whole is costly to ask, and is asked this often. */
const sampleMs = 1000;

const inSeconds = (ms: number) => `${Math.round(ms / 1000)} s`;

/** "broken means told": a cluster that takes no writes pages in time, and stays paged until it takes them. */
export function watchOutages(world: World, stage: Stage) {
  let outage: { since: number; countedMs: number; wasPaged?: boolean } | undefined;
  let [lastTime, lastPage] = [Date.now(), stage.page];
  // A loss is kept in the status, and its page goes with that.
  const hasEnded = (page?: string) =>
    page && !stage.page && !(page === "DataLost" && stage.wipedAt > -Infinity);

  return () => {
    const now = Date.now();
    const [passedMs, pageBefore] = [now - lastTime, lastPage];
    [lastTime, lastPage] = [now, stage.page];
    if (world.takesWrites?.() ?? true) return void (outage = undefined);
    if (!outage) return void (outage = { since: now, countedMs: 0 });

    // An earlier fault's page may end before the servers have noticed this one, and Reknit has had a look.
    const knows =
      outage.wasPaged || stage.lastLook > outage.since + sampleMs + (world.outageShowsAfterMs ?? 0);
    if (hasEnded(pageBefore) && knows)
      stage.foul("broken means told", `the page ${pageBefore} resolves while writes fail`);
    outage.wasPaged ||= Boolean(stage.page && !pageBefore);

    if (stage.keptAwaySince === undefined) outage.countedMs += passedMs;
    // The outage's clock is kept in the status, and goes with it.
    outage.countedMs = Math.min(outage.countedMs, now - stage.wipedAt);
    if (!stage.page && outage.countedMs > pageWithinMs)
      stage.foul("broken means told", `no page, after ${inSeconds(now - outage.since)} without writes`);
  };
}

/** "no false page": nothing pages for a fault that heals within two minutes, with no person and no loss. */
export function watchPages(world: World, stage: Stage) {
  /** It ends once Reknit has had a look at the healed cluster. Until then, a new fault is part of it. */
  let fault: { since: number; healedAt?: number } | undefined = { since: Date.now() };
  /** A page that has yet to prove true or false. */
  let page: { code: string; at: number; doubtSince: number } | undefined;
  let [sampledAt, lastPage] = [-Infinity, stage.page];

  const isWell = () => stage.unfinished === 0 && (world.takesWrites?.() ?? true) && world.isWhole();

  /** Reknit may have lost sight of the cluster a little before the fault, and had no good news since. */
  function doubtSince() {
    const since = world.site
      .status()
      .concerns?.find(({ unwritableSince }) => unwritableSince)?.unwritableSince;
    return since === undefined ? Infinity : Date.parse(since);
  }

  function sample(now: number) {
    if (stage.struckAt >= sampledAt) fault = { since: fault?.since ?? stage.struckAt };
    sampledAt = now;
    if (!isWell()) fault = { since: fault?.since ?? now };
    else if (fault) fault.healedAt ??= now;
  }

  function judge(now: number) {
    if (!page) return;
    const lastedMs = fault ? (fault.healedAt ?? now) - Math.min(fault.since, page.doubtSince) : 0;
    // A later fault may be what removed the need for a person, as when it kills one of two masters.
    const needsPerson = stage.lostWrites || (page.code === "ActionFailed" && stage.commandsFail);
    if (lastedMs >= quietMs || stage.struckAt > page.at || needsPerson || world.needsPerson?.())
      page = undefined;
    else if (!fault) stage.foul("no false page", `${page.code} pages, and nothing is wrong`);
    else if (fault.healedAt !== undefined)
      stage.foul("no false page", `${page.code} pages for a fault that heals in ${inSeconds(lastedMs)}`);
  }

  return {
    check() {
      const now = Date.now();
      const raised = lastPage ? undefined : stage.page;
      lastPage = stage.page;
      // A pass decides from what it read a moment before.
      if (raised)
        page ??= { code: raised, at: Math.max(stage.lastLook, now - sampleMs), doubtSince: doubtSince() };
      else if (now - sampledAt < sampleMs) return;
      sample(now);
      judge(now);
      if (stage.lastLook > (fault?.healedAt ?? Infinity)) fault = undefined;
    },
    isUndecided: () => page !== undefined,
  };
}
