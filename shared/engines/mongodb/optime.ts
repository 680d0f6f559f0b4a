import type { Optime } from "./snapshot.ts";

/** Below zero if `a` is the older. An unknown one is the oldest. */
export function compareOptimes(a?: Optime, b?: Optime): number {
  if (!a || !b) return Number(a !== undefined) - Number(b !== undefined);
  return a.term - b.term || a.seconds - b.seconds || a.increment - b.increment;
}

/** By the time alone. Members that lose their volumes forget the term, so another history may use it again. */
export function isLater(a: Optime, b: Optime): boolean {
  return (a.seconds - b.seconds || a.increment - b.increment) > 0;
}
