import type { Fault, Role } from "./schedule.ts";

/** What the schedule and the person on call need to know of an engine. */
export interface Profile {
  /** Dealt like cards, so that 30 faults are enough to show every kind. */
  deck: Fault["kind"][];
  /** The pods that a fault can hit. One that is listed twice is hit twice as often. */
  targets: Role[];
  /** How long a freeze or a cut lasts: on both sides of the time in which the database gives up on a member. */
  durationsMs: [number, number];
  /** How long a person gives one step to work, before the next mend by hand. */
  stepMs: number;
}

export const servers = ["leader", "follower-1", "follower-2"] as const;
export const sentinels = ["sentinel-1", "sentinel-2", "sentinel-3"] as const;
/** Beside the first shard, which has `leader` and `follower-1`. */
export const otherShards = ["leader-2", "leader-3"] as const;
export const podKinds = ["delete", "evict", "crash", "freeze", "partition", "isolate", "cut-link"] as const;
export const platformKinds = ["kill-reknit", "kill-reknit-mid-heal", "restart-api-server"] as const;

export const profiles = {
  redis: {
    deck: [
      ...podKinds,
      "delete",
      "delete",
      "overfill",
      "overfill",
      "evict",
      "crash",
      "freeze",
      "partition",
      ...platformKinds,
    ],
    targets: ["leader", "leader", ...servers, ...sentinels],
    durationsMs: [2000, 10_000],
    stepMs: 30_000,
  },
  mysql: {
    deck: [...podKinds, "delete", "crash", "partition", "kill-reknit-mid-heal"],
    targets: ["leader", ...servers],
    durationsMs: [3000, 14_000],
    stepMs: 150_000,
  },
  "redis-cluster": {
    deck: [...podKinds, "delete", "delete", "crash", "crash", ...platformKinds],
    targets: ["leader", ...servers, ...otherShards],
    durationsMs: [3000, 14_000],
    stepMs: 60_000,
  },
  mongodb: {
    deck: [...podKinds, "delete", "crash", "partition", "kill-reknit"],
    targets: ["leader", ...servers],
    durationsMs: [2000, 12_000],
    stepMs: 90_000,
  },
} satisfies Record<string, Profile>;

export type Engine = keyof typeof profiles;
export const engineNames = Object.keys(profiles) as Engine[];
