/** Both ends are included. Transaction numbers have 63 bits. */
type Interval = readonly [first: bigint, last: bigint];

/** By source, which is `uuid` or `uuid:tag`. Intervals are in order, and none touches the next. */
export type GtidSet = ReadonlyMap<string, readonly Interval[]>;

const uuidPattern = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const tagPattern = /^[a-z_][a-z0-9_]{0,31}$/;
const intervalPattern = /^([1-9]\d{0,18})(?:-([1-9]\d{0,18}))?$/;

/** Reads the server's text, such as `uuid:1-5:7:tag:1,\nuuid:3`. A tag applies to the intervals after it. */
export function parseGtids(text: string): GtidSet {
  const sources = new Map<string, Interval[]>();
  for (const entry of text.toLowerCase().split(",")) {
    if (entry.trim() === "") continue;
    const [uuid = "", ...parts] = entry.split(":").map((part) => part.trim());
    if (!uuidPattern.test(uuid)) throw malformed(uuid);
    let source = uuid;
    for (const part of parts) {
      if (tagPattern.test(part)) source = `${uuid}:${part}`;
      else if (sources.has(source)) sources.get(source)?.push(parseInterval(part));
      else sources.set(source, [parseInterval(part)]);
    }
  }
  return new Map([...sources].map(([source, intervals]) => [source, merged(intervals)]));
}

/** Equal sets give equal text, which the server accepts. */
export function formatGtids(set: GtidSet): string {
  const span = ([first, last]: Interval): string => (first === last ? `${first}` : `${first}-${last}`);
  return [...set]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([source, intervals]) => [source, ...intervals.map(span)].join(":"))
    .join(",");
}

export function union(...sets: GtidSet[]): GtidSet {
  const sources = new Set(sets.flatMap((set) => [...set.keys()]));
  return new Map(
    [...sources].map((source) => [source, merged(sets.flatMap((set) => set.get(source) ?? []))]),
  );
}

export function subtract(from: GtidSet, taken: GtidSet): GtidSet {
  const rest = [...from].map(([source, own]) => [source, without(own, taken.get(source) ?? [])] as const);
  return new Map(rest.filter(([, intervals]) => intervals.length > 0));
}

export function isSubset(part: GtidSet, whole: GtidSet): boolean {
  return subtract(part, whole).size === 0;
}

/** The transactions, tagged or not, that are numbered under this UUID. */
export function fromSource(set: GtidSet, uuid: string): GtidSet {
  return new Map([...set].filter(([source]) => source.split(":")[0] === uuid.toLowerCase()));
}

export function hasSource(set: GtidSet, uuid: string): boolean {
  return fromSource(set, uuid).size > 0;
}

export function countGtids(set: GtidSet): bigint {
  return [...set.values()].flat().reduce((sum, [first, last]) => sum + last - first + 1n, 0n);
}

function parseInterval(text: string): Interval {
  const [, first, last = first] = intervalPattern.exec(text) ?? [];
  if (first === undefined || last === undefined || BigInt(last) < BigInt(first)) throw malformed(text);
  return [BigInt(first), BigInt(last)];
}

function malformed(part: string): Error {
  return new Error(`"${part.slice(0, 60)}" is not part of a GTID set`);
}

function merged(intervals: Interval[]): Interval[] {
  const result: [bigint, bigint][] = [];
  for (const [first, last] of intervals.toSorted(([a], [b]) => Number(a - b))) {
    const previous = result.at(-1);
    if (!previous || first > previous[1] + 1n) result.push([first, last]);
    else if (last > previous[1]) previous[1] = last;
  }
  return result;
}

function without(intervals: readonly Interval[], holes: readonly Interval[]): Interval[] {
  const result: Interval[] = [];
  let next = 0;
  for (const [first, last] of intervals) {
    let from = first;
    for (let hole = holes[next]; hole && hole[0] <= last; hole = holes[++next]) {
      if (hole[0] > from) result.push([from, hole[0] - 1n]);
      if (hole[1] >= from) from = hole[1] + 1n;
      // It may reach into the next interval too.
      if (hole[1] > last) break;
    }
    if (from <= last) result.push([from, last]);
  }
  return result;
}
