import { type ClusterKey, formatKey } from "../../model/names.ts";
import type { ConcernName } from "../../model/plan.ts";
import { allConcerns, coveredUpTo, type Lock, type LockState } from "../../runtime/lock.ts";

/** How many clusters are remembered. Forgetting one costs at most a needless pass. */
const capacity = 50_000;
const blank: LockState = { pending: {}, begunAt: {}, triggers: [] };

export function memoryLock(): Lock {
  const states = new Map<string, LockState>();
  const get = (key: ClusterKey): LockState => states.get(formatKey(key)) ?? blank;

  function put(key: ClusterKey, state: LockState): LockState {
    states.delete(formatKey(key));
    states.set(formatKey(key), state);
    const [leastRecent = ""] = states.keys();
    if (states.size > capacity) states.delete(leastRecent);
    return state;
  }

  return {
    read: async (key) => get(key),

    async raise(key, { concerns, triggers, since }) {
      const state = get(key);
      if (coveredUpTo(state, concerns) >= since) return undefined;
      const others = state.triggers.filter(({ type }) => type !== triggers[0]?.type);
      return put(key, { ...raised(state, concerns), triggers: [...others, ...triggers] });
    },

    async take(key, { owner, now, expiresAt, concerns, begunAt, resync }) {
      const state = resync ? { ...raised(get(key), concerns), resyncedAt: begunAt } : get(key);
      const free = state.owner === owner || (state.expiresAt ?? -Infinity) < now;
      if (!free || concerns.some((concern) => state.pending[concern] === undefined)) return undefined;
      const begun = { ...state.begunAt };
      for (const concern of concerns) begun[concern] = begunAt;
      return put(key, { ...state, owner, expiresAt, begunAt: begun });
    },

    async release(key, held) {
      const { owner, pending, begunAt, resyncedAt } = get(key);
      const same = owner === held.owner && allConcerns.every((name) => pending[name] === held.pending[name]);
      if (same) put(key, { ...blank, begunAt, resyncedAt });
      return same;
    },

    async abandon(key, owner) {
      const state = get(key);
      if (state.owner === owner) put(key, { ...state, owner: undefined, expiresAt: undefined });
    },
  };
}

function raised(state: LockState, concerns: readonly ConcernName[]): LockState {
  const pending = { ...state.pending };
  for (const concern of concerns) pending[concern] = (pending[concern] ?? 0) + 1;
  return { ...state, pending };
}
