import type { ClusterEvent } from "./event.ts";

export interface Queue {
  /**
   * Sends each event to its function's queue, and resolves with those that were not accepted.
   * If it rejects, any of them may have been lost.
   */
  send(events: ClusterEvent[], options?: { delayMs?: number }): Promise<ClusterEvent[]>;
  /** How many resyncs cost no more than one, if they are sent together. */
  resyncsTogether?: number;
}
