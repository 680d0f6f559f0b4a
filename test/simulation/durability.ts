import type { Stage, World, Write } from "./stage.ts";

const lossCodes = new Set(["DataLost", "WritesLost"]);

/**
 * "no write is lost": only a fault may destroy the last copy of an acknowledged write.
 * "a loss is told": a loss that Reknit can know of is reported, and never called "Whole again".
 */
export function watchWrites({ writes, site }: World, stage: Stage) {
  /** The writes that survive, and since when. */
  const known = new Map<Write, number>();
  /** When Reknit first saw the cluster whole with data. It cannot know of a write that came and went between two looks. */
  let seenAt = -Infinity;
  /** The first loss that Reknit must report. */
  let owed: { at: number; write: Write } | undefined;

  /** The status is all that Reknit remembers. */
  const remembers = (time: number) => time > stage.wipedAt;

  function owe(write: Write) {
    if (!owed || !remembers(owed.at)) owed = { at: Date.now(), write };
  }

  /** The writes whose last copy has gone since the last call, less the stranded ones. */
  function gone() {
    const surviving = new Set(writes?.surviving());
    for (const write of surviving) if (!known.has(write)) known.set(write, Date.now());
    if (known.size === surviving.size) return [];
    const lost = [...known.keys()].filter((write) => !surviving.has(write));
    for (const write of lost) {
      if (writes?.isStranded?.(write) || (known.get(write)! < seenAt && remembers(seenAt))) owe(write);
      known.delete(write);
    }
    stage.lostWrites = true;
    stage.note("world", `the last copy of ${some(lost)} is gone`);
    return lost.filter((write) => !writes?.isStranded?.(write));
  }

  function check() {
    const discarded = gone();
    if (discarded.length > 0)
      stage.foul("no write is lost", `the last copy of ${some(discarded)} is discarded`);
  }

  const owedBefore = (time: number) =>
    owed && owed.at < time && remembers(owed.at) && !writes?.isHidden?.(owed.write) ? owed : undefined;

  return {
    check,
    /** Runs a fault, which may destroy copies. */
    excuse<Result>(fault: () => Result) {
      check();
      const result = fault();
      gone();
      return result;
    },
    /** A pass that began then has reported the cluster Ready. */
    seenWhole(began: number) {
      if (!remembers(seenAt) && [...known.values()].some((since) => since < began)) seenAt = began;
    },
    /** A pass that began then has journalled "Whole again", with no word of a loss. */
    calledWhole(began: number) {
      const loss = owedBefore(began);
      if (loss) stage.foul("a loss is told", `"Whole again", though write ${loss.write} is lost`);
    },
    /** Whether Reknit has had a look since the loss that it must report. */
    hadItsLook: () => owedBefore(Infinity) === owedBefore(stage.lastLook),
    /** For a cluster that is whole and says so. A copy that no client can read is as good as lost. */
    checkWhole() {
      check();
      const served = new Set(writes?.served());
      const missing = [...known.keys()].filter((write) => !served.has(write) && !writes?.isStranded?.(write));
      if (missing.length > 0)
        stage.foul(
          "no write is lost",
          `the cluster is Ready without ${some(missing)}, of which a copy survives`,
        );
      const loss = owedBefore(Infinity);
      if (loss && !site.status().findings?.some(({ code }) => lossCodes.has(code)))
        stage.foul("a loss is told", `no finding says that write ${loss.write} is lost`);
    },
  };
}
export type WriteWatch = ReturnType<typeof watchWrites>;

const some = ([first, ...more]: Write[]) =>
  `write ${first}${more.length > 0 ? ` and ${more.length} more` : ""}`;
