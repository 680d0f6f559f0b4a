/** Groups in order of first appearance. An item with several keys is in each of their groups. */
export function groupBy<Item>(
  items: Item[],
  keyOf: (item: Item) => string | string[],
): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const keys = keyOf(item);
    for (const key of typeof keys === "string" ? [keys] : keys) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return groups;
}
