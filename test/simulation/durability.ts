import type { Stage, World, Write } from "./stage.ts";

/** "no write is lost": only a fault may destroy the last copy of an acknowledged write. */
export function watchWrites({ writes }: World, stage: Stage) {
  let known: ReadonlySet<Write> = new Set();

  /** The writes whose last copy has gone since the last call. */
  function gone() {
    const before = known;
    known = new Set(writes?.surviving());
    return [...before].filter((write) => !known.has(write));
  }

  function check() {
    const discarded = gone();
    if (discarded.length > 0)
      stage.foul("no write is lost", `the last copy of ${some(discarded)} is discarded`);
  }

  return {
    check,
    /** Runs a fault, which may destroy copies. */
    excuse<Result>(fault: () => Result) {
      check();
      const result = fault();
      const destroyed = gone();
      if (destroyed.length > 0) stage.note("world", `the last copy of ${some(destroyed)} is destroyed`);
      stage.lostWrites ||= destroyed.length > 0;
      return result;
    },
    /** For a cluster that is whole and says so. A copy that no client can read is as good as lost. */
    checkServed() {
      check();
      const served = new Set(writes?.served());
      const missing = [...known].filter((write) => !served.has(write));
      if (missing.length > 0)
        stage.foul(
          "no write is lost",
          `the cluster is Ready without ${some(missing)}, of which a copy survives`,
        );
    },
  };
}

const some = ([first, ...more]: Write[]) =>
  `write ${first}${more.length > 0 ? ` and ${more.length} more` : ""}`;
