import * as z from "zod";
import { Stale } from "../../base/errors.ts";
import { objectChangeSchema } from "../../engine-kit/actions.ts";
import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import type { Action } from "../../model/plan.ts";
import type { ChosenEngine } from "../stateful-cluster.ts";
import { finding } from "./catalogue.ts";
import {
  askEngine,
  newlyKeptAndDeleted,
  readObjects,
  readReferrers,
  readVolumes,
  type RetentionContext,
  withReferrers,
} from "./observe.ts";
import { plan } from "./plan.ts";
import { isLeaked, judge, noVeto, propagationFor, type Veto } from "./plan/rules.ts";
import { type Memory, memorySchema, type Seen, seenSchema } from "./snapshot.ts";
import type { RetentionSpec } from "./spec.ts";

/** zod compiles a schema on first use, which costs more than the rest of a pass. */
const seenSchemas = new WeakMap<Engine, z.ZodType<Seen>>();

function seenSchemaWith(engine: Engine): z.ZodType<Seen> {
  const { seen, memory } = engine.membership;
  const schema =
    seenSchemas.get(engine) ?? seenSchema.extend({ engine: z.object({ seen, memory }).optional() });
  seenSchemas.set(engine, schema);
  return schema;
}

/** Retention for one cluster. Its engine, if it has one with `holdRevision`, can keep any revision. */
export function retentionConcern(chosen?: ChosenEngine): Concern<RetentionSpec, Seen, Memory> {
  const holder = chosen?.engine.holdRevision === undefined ? undefined : chosen;
  const veto: Veto = holder
    ? (revision, { engine }) =>
        engine ? holder.engine.holdRevision?.(revision, engine) : "The database could not be asked about it."
    : noVeto;

  async function observe(context: RetentionContext): Promise<Seen> {
    const objects = {
      ...(await readObjects(context)),
      volumes: await readVolumes(context),
      keptAndDeleted: newlyKeptAndDeleted(context),
    };
    // A tidy cluster has nothing that a referrer could save, so it is spared those reads.
    const seen = judge({ ...context, seen: objects }, noVeto).some(isLeaked)
      ? withReferrers(objects, await readReferrers(context))
      : objects;
    const atStake = judge({ ...context, seen }, noVeto).some(({ fate }) => fate.kind === "expires");
    return holder && atStake ? { ...seen, engine: await askEngine(holder, context) } : seen;
  }

  /** A delete's own precondition covers only its target, so everything else is read and judged again. */
  async function confirm(action: Action, context: RetentionContext): Promise<void> {
    const change = objectChangeSchema.parse(action);
    if (change.verb !== "delete") return;
    // The engine can be slow, so it is asked first.
    const engine = holder && (await askEngine(holder, context));
    const referrers = await readReferrers(context);
    const seen = { ...withReferrers(await readObjects(context), referrers), engine };
    const { kind, name, uid } = change.target;
    const now = judge({ ...context, seen }, veto).find(({ object }) => object.metadata.uid === uid);
    if (now?.fate.kind !== "expires") throw new Stale(`${kind} ${name} may no longer be deleted`);
    const couldCascade = now.kind === "StatefulSet" && propagationFor(now.object, seen) === "Orphan";
    if (couldCascade && change.propagation !== "Orphan") throw new Stale(`claims could now go with ${name}`);
  }

  return {
    seen: holder ? seenSchemaWith(holder.engine) : seenSchema,
    memory: memorySchema,
    findings: finding,
    observe,
    plan: (snapshot) => plan(snapshot, veto),
    confirm,
  };
}
