/** Undefined if it is not JSON. The parser's own error would quote the text, which may hold a secret. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isCollection(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** Whether two values store the same, ignoring key order and undefined fields. It runs on every pass, so it copies nothing. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!isCollection(a) || !isCollection(b)) return JSON.stringify(a) === JSON.stringify(b);
  if (Array.isArray(a) !== Array.isArray(b)) return false;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  for (const key in a) if (a[key] !== b[key] && !sameJson(a[key], b[key])) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}
