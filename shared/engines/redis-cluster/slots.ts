import * as z from "zod";
import { listNames } from "../../base/list-names.ts";

export const slotCount = 16_384;

export const slotSchema = z
  .int()
  .min(0)
  .max(slotCount - 1);
/** The first and the last slot. */
export const rangeSchema = z.tuple([slotSchema, slotSchema]);
export type Range = z.infer<typeof rangeSchema>;

export function countSlots(ranges: Range[]): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

export function includesSlot(ranges: Range[], slot: number): boolean {
  return ranges.some(([first, last]) => first <= slot && slot <= last);
}

export function describeSlots(ranges: Range[]): string {
  return listNames(ranges.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`)));
}

/** The share of the master at this index, of so many. */
export function evenShare(index: number, count: number): Range {
  const start = (at: number): number => Math.round((at * slotCount) / count);
  return [start(index), start(index + 1) - 1];
}

/** Gives each slot to the last claim that has it. The result has each claim's ranges, and then those that none has. */
export function divide(claims: Range[][]): Range[][] {
  const owners = new Int16Array(slotCount).fill(claims.length);
  for (const [index, ranges] of claims.entries())
    for (const [first, last] of ranges) owners.fill(index, first, last + 1);
  const shares = Array.from({ length: claims.length + 1 }, (): Range[] => []);
  // An owner can change only where some range begins or ends.
  const edges = [0, slotCount, ...claims.flat().flatMap(([first, last]) => [first, last + 1])];
  const sorted = [...new Set(edges)].toSorted((a, b) => a - b);
  for (const [at, next] of sorted.slice(1).entries()) {
    const first = sorted[at] ?? 0;
    const share = shares[owners[first] ?? 0];
    const previous = share?.at(-1);
    if (previous?.[1] === first - 1) previous[1] = next - 1;
    else share?.push([first, next - 1]);
  }
  return shares;
}
