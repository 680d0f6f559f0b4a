import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { httpRequest } from "../../engine-kit/http.ts";
import type { Send } from "./api.ts";
import { actions, finding } from "./catalogue.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { holdRevision } from "./plan/handover.ts";
import { forceLeave } from "./run.ts";
import { type Memory, memorySchema, type Seen, seenSchema } from "./snapshot.ts";
import { type EmqxSpec, emqxSpecSchema } from "./spec.ts";

export function emqxEngine(send: Send): Engine<EmqxSpec> {
  const membership: Concern<EmqxSpec, Seen, Memory> = {
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    actions,
    observe: (context) => observe(send, context),
    plan,
    run: (action, context) => forceLeave(send, action, context),
  };
  return {
    spec: emqxSpecSchema,
    pods: ({ nodes }) => [{ role: "member", selector: nodes.selector }],
    membership,
    discovery: () => import("./discover.ts"),
    holdRevision,
  };
}

export const emqx: Engine<EmqxSpec> = emqxEngine(httpRequest);
