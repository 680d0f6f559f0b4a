import type * as z from "zod";
import type { Selector } from "../model/selector.ts";
import type { Concern, Snapshot } from "./concern.ts";
import type { Layout } from "./discovery/layout.ts";

export interface WatchedPods {
  /** A sentinel's end is an event of its own. */
  role: "member" | "sentinel";
  selector: Selector;
}

/** A StatefulSet, which may be gone already, and its claims. */
export interface Revision {
  name: string;
  hasClaims: boolean;
  /** Reknit knew it before the StatefulCluster lost its status, so the memory may lack a reason to keep it. */
  forgotten?: boolean;
}

export interface Engine<Spec = unknown> {
  spec: z.ZodType<Spec>;
  /** The pods whose changes wake this cluster. */
  pods(spec: Spec): WatchedPods[];
  membership: Concern<Spec>;
  services?: Concern<Spec>;
  /** The layouts that `reknit discover` recognises. They load on first use, so no function pays for them. */
  discovery?: () => Promise<{ layouts: Layout[] }>;
  /**
   * Why retention must not delete this revision, as a sentence; nothing if it may. It is pure, and
   * judges from what `membership` has just observed and from its memory. If it cannot tell, it says so.
   */
  holdRevision?(revision: Revision, evidence: Pick<Snapshot, "seen" | "memory">): string | undefined;
}
