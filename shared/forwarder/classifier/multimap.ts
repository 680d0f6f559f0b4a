export interface Multimap<Value> {
  get(key: string): ReadonlySet<Value>;
  add(keys: string[], value: Value): void;
  delete(keys: string[], value: Value): void;
}

export function multimap<Value>(): Multimap<Value> {
  const sets = new Map<string, Set<Value>>();
  const none = new Set<Value>();
  return {
    get: (key) => sets.get(key) ?? none,
    add(keys, value) {
      for (const key of keys) sets.set(key, (sets.get(key) ?? new Set<Value>()).add(value));
    },
    delete(keys, value) {
      for (const key of keys) {
        const set = sets.get(key);
        set?.delete(value);
        if (set?.size === 0) sets.delete(key);
      }
    },
  };
}
