/** Each name once, and "and 3 more" for the rest, so that a message is short in a cluster of any size. */
export function listNames(names: string[], most: number = 4): string {
  const distinct = [...new Set(names)];
  const rest = distinct.length > most ? ` and ${distinct.length - most} more` : "";
  return distinct.slice(0, most).join(", ") + rest;
}
