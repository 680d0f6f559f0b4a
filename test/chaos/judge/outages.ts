export interface Span {
  from: number;
  to: number;
}

/** The client writes ten times a second, so a longer gap than this is no mere pause between two writes. */
const shortestOutageMs = 500;

/** Notes the gaps between a client's acknowledged writes, from its first one on. */
export function outageClock(now: () => number = Date.now) {
  const outages: Span[] = [];
  let since: number | undefined;
  let paused = false;
  const gap = () =>
    since !== undefined && now() - since > shortestOutageMs ? [{ from: since, to: now() }] : [];

  return {
    acknowledged() {
      outages.push(...gap());
      if (!paused) since = now();
    },
    /** The time in which the run itself holds the client back is not counted. */
    async whilePaused<Result>(work: () => Promise<Result>) {
      outages.push(...gap());
      [since, paused] = [undefined, true];
      return work().finally(() => ([since, paused] = [now(), false]));
    },
    /** Includes the one that has not ended. */
    outages: (): Span[] => [...outages, ...gap()],
  };
}
