import type * as z from "zod";
import type { Pod } from "../kubernetes/objects.ts";
import type { Permission } from "../kubernetes/permissions.ts";
import type { Resource } from "../kubernetes/resources.ts";
import type { Action, Plan } from "../model/plan.ts";
import type { Selector } from "../model/selector.ts";
import type { Audit } from "./audit/contract.ts";
import type { Concern, Snapshot } from "./concern.ts";
import { crashLoopFindings } from "./crash-loop.ts";
import type { Layout } from "./discovery/layout.ts";
import { withRotationExplained } from "./rotation.ts";

// An engine declares here all that the rest of Reknit needs of it, so no other file has to name it.
// docs/add-an-engine.md walks through one.

/** Reknit acts with its own permissions, so whoever writes a StatefulCluster must be allowed to do the same by hand. */
export interface AdmissionRule {
  /** What the writer must be allowed in the namespace. `statefulClusters` means the one that is being written. */
  needs: { verb: string; resource: Resource };
  /** CEL that is true if the writer does not need it. `self` is the engine's part of the spec. */
  unless: string;
  message: string;
}

/** A StatefulSet, which may be gone already, and its claims. */
export interface Revision {
  name: string;
  hasClaims: boolean;
  /** Reknit knew it before the StatefulCluster lost its status, so the memory may lack a reason to keep it. */
  forgotten?: boolean;
}

/** The roles in a plan's `members` that are drawn apart from the rest: those that lead, and those that only watch. */
export interface Roles {
  leaders?: string[];
  monitors?: string[];
}

interface Declarations<Spec> {
  /** The database's name, as people write it. */
  title: string;
  /**
   * Its part of a StatefulCluster, from which the CRD is made. A field with "secret" in its name is taken to name a
   * Secret, and the admission policy checks that the writer may read that one.
   */
  spec: z.ZodType<Spec>;
  services?: Concern<Spec>;
  /** How to tell what a healthy cluster would not survive. */
  audit?: Audit<Spec>;
  /** What it needs beyond the permissions that every engine has. Each reason follows the title and a colon. */
  permissions?: Permission[];
  admission?: AdmissionRule[];
  /** The layouts that `reknit discover` recognises. They load on first use, so no function pays for them. */
  discovery?: () => Promise<{ layouts: Layout[] }>;
  roles?: Roles;
  /**
   * Why retention must not delete this revision, as a sentence; nothing if it may. It is pure, and
   * judges from what `membership` has just observed and from its memory. If it cannot tell, it says so.
   */
  holdRevision?(revision: Revision, evidence: Pick<Snapshot, "seen" | "memory">): string | undefined;
}

/** What an engine's author writes. The fields of `Concern` say how it keeps its members together. */
interface Definition<Spec, Seen, Memory, Command extends Action>
  extends Declarations<Spec>, Concern<Spec, Seen, Memory, Command> {
  /** The pods that run the database. A change to one wakes the cluster. */
  members: (spec: Spec) => { selector: Selector };
  /** The pods that watch over the members, and hold no data. The end of one is an event of its own. */
  monitors?: (spec: Spec) => { selector: Selector };
  /** Every pod in a snapshot, for the findings that are the same in all engines. */
  podsIn: (seen: Seen) => Pod[];
}

export interface WatchedPods {
  role: "member" | "monitor";
  selector: Selector;
}

export interface Engine<Spec = unknown> extends Declarations<Spec> {
  pods(spec: Spec): WatchedPods[];
  membership: Concern<Spec>;
}

export function defineEngine<Spec, Seen, Memory, Command extends Action = Action>(
  definition: Definition<Spec, Seen, Memory, Command>,
): Engine<Spec> {
  const { members, monitors, podsIn } = definition;

  function plan(snapshot: Snapshot<Spec, Seen, Memory>): Plan<Memory> {
    const planned = definition.plan(snapshot);
    const findings = [...crashLoopFindings(podsIn(snapshot.seen), snapshot.now), ...planned.findings];
    return { ...planned, findings: withRotationExplained(findings, snapshot.logins) };
  }

  return {
    ...definition,
    membership: { ...definition, plan },
    pods: (spec) => [
      ...(monitors ? [{ role: "monitor", selector: monitors(spec).selector } as const] : []),
      { role: "member", selector: members(spec).selector },
    ],
  };
}
