import type { Trigger } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import { type ConcernName, concernNameSchema } from "../model/plan.ts";

type ByConcern = Partial<Record<ConcernName, number>>;

export interface LockState {
  owner?: string;
  /** When the owner's lease ends, in epoch milliseconds. */
  expiresAt?: number;
  /** How often each concern was raised since a pass last completed. */
  pending: ByConcern;
  /** When the latest pass over each concern began, by the queue's clock. Until it completes, the concern stays pending. */
  begunAt: ByConcern;
  /** When the latest pass for a resync began, by the same clock. */
  resyncedAt?: number;
  /** What raised the pending concerns: the latest few events of each type. */
  triggers: Trigger[];
}

interface RaiseRequest {
  concerns: readonly ConcernName[];
  /** All of one type. They replace the earlier ones of that type, so that a flood of resyncs cannot hide an eviction. */
  triggers: Trigger[];
  /** Nothing is raised if each concern has had a pass that began at this time or later, by the queue's clock. */
  since: number;
}

export interface Work {
  /** The pending concerns that the pass is sure to cover. */
  concerns: readonly ConcernName[];
  /** For a resync, the concerns need not be pending: taking the lock raises them. */
  resync?: boolean;
}

interface TakeRequest extends Work {
  owner: string;
  now: number;
  expiresAt: number;
  /** When the pass begins, by the queue's clock. */
  begunAt: number;
}

/**
 * Each cluster has one lock, with a counter for each concern. A function raises the counters before it tries to take
 * the lock, and the holder cannot release it once they have changed. So a function that finds the lock held can leave:
 * the holder will do its work. Each call is one atomic step, and none waits for a holder.
 */
export interface Lock {
  read(key: ClusterKey): Promise<LockState>;
  raise(key: ClusterKey, request: RaiseRequest): Promise<LockState | undefined>;
  /** Takes the lock if it is free, expired or already the owner's, and the concerns are still pending. */
  take(key: ClusterKey, request: TakeRequest): Promise<LockState | undefined>;
  /** Clears the counters and frees the lock, only if they and the owner are as in `held`. */
  release(key: ClusterKey, held: LockState): Promise<boolean>;
  /** Frees the owner's lock, and leaves the work pending. */
  abandon(key: ClusterKey, owner: string): Promise<void>;
}

export const allConcerns = concernNameSchema.options;

export function pendingConcerns({ pending }: LockState): ConcernName[] {
  return allConcerns.filter((concern) => pending[concern] !== undefined);
}

/** Each of these concerns has had a pass that began at this time or later, so an earlier event needs no other. */
export function coveredUpTo({ begunAt }: LockState, concerns: readonly ConcernName[]): number {
  return Math.min(...concerns.map((concern) => begunAt[concern] ?? -Infinity));
}
