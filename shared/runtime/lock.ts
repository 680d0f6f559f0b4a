import type { Trigger } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import { type ConcernName, concernNameSchema } from "../model/plan.ts";

type ByConcern = Partial<Record<ConcernName, number>>;

export interface LockState {
  owner?: string;
  /** When the owner's lease ends, in epoch milliseconds. */
  expiresAt?: number;
  /** Rises with each pass. */
  token: number;
  /** How often each concern was raised since a pass last completed. */
  pending: ByConcern;
  /** When the latest pass over each concern began, by the queue's clock. Until it completes, the concern stays pending. */
  begunAt: ByConcern;
  /** When the latest pass for a resync began, by the same clock. */
  resyncedAt?: number;
  /** What raised the pending concerns: the latest few events of each type. */
  triggers: Trigger[];
}

export interface Raise {
  concerns: readonly ConcernName[];
  /** All of one type. They replace the earlier ones of that type, so that a flood of resyncs cannot hide an eviction. */
  triggers: Trigger[];
  /** A pass that began at this time or later, by the queue's clock, does the work. */
  since: number;
}

export interface Claim {
  owner: string;
  now: number;
  expiresAt: number;
  /** The pending concerns that the pass is sure to cover, and its start by the queue's clock. */
  concerns: readonly ConcernName[];
  begunAt: number;
  /** For a resync, the concerns need not be pending: the same step raises them. */
  resync?: boolean;
}

/** One lock a cluster. Each call is one atomic step, and none waits for a holder. */
export interface Lock {
  read(key: ClusterKey): Promise<LockState>;
  /** Raises the counters, unless every concern has had a pass `since`. */
  raise(key: ClusterKey, raise: Raise): Promise<LockState | undefined>;
  /** Takes the lock if it is free, expired or already the owner's, and the concerns are still pending. */
  take(key: ClusterKey, claim: Claim): Promise<LockState | undefined>;
  /** Clears the counters and frees the lock, only if they and the owner are as in `held`. */
  release(key: ClusterKey, held: LockState): Promise<boolean>;
  /** Frees the owner's lock, and leaves the work pending. */
  abandon(key: ClusterKey, owner: string): Promise<void>;
}

export const allConcerns = concernNameSchema.options;

export function pendingConcerns({ pending }: LockState): ConcernName[] {
  return allConcerns.filter((concern) => pending[concern] !== undefined);
}

/** The time since which each of these concerns has had a pass. */
export function coveredUpTo({ begunAt }: LockState, concerns: readonly ConcernName[]): number {
  return Math.min(...concerns.map((concern) => begunAt[concern] ?? -Infinity));
}
