import { defineEngine, type Engine } from "../../engine-kit/engine.ts";
import { allow } from "../../kubernetes/permissions.ts";
import { servicesConcern } from "../services/concern.ts";
import { governingServices } from "../services/needs.ts";
import { auditOver } from "./audit.ts";
import { actions, finding } from "./catalogue.ts";
import type { Open } from "./client.ts";
import { dialMongodb } from "./dial.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { confirm, run } from "./run.ts";
import { sessionsOver } from "./session.ts";
import { memorySchema, seenSchema } from "./snapshot.ts";
import { defaultPort, type MongodbSpec, mongodbSpecSchema } from "./spec.ts";

export function mongodbEngine(open: Open): Engine<MongodbSpec> {
  return defineEngine({
    title: "MongoDB",
    spec: mongodbSpecSchema,
    members: (spec) => spec.members,
    podsIn: (seen) => seen.group.pods,
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    actions,
    observe: (context) => observe(context, open),
    plan,
    run: (command, context) => run(command, context, open),
    confirm: (action, context) => confirm(action, context, open),
    audit: auditOver(open),
    discovery: () => import("./discover.ts"),
    services: servicesConcern<MongodbSpec>({
      selector: ({ members }) => members.selector,
      needs: ({ group, spec }) => ({
        wanted: governingServices(group, [{ name: "mongodb", port: spec.members.port ?? defaultPort }]),
      }),
    }),
    movableRole: "primary",
    permissions: [allow("pods", ["delete"], "to give a member an empty volume, once that is approved.")],
    roles: { leaders: ["primary"], monitors: ["arbiter"] },
  });
}

export const mongodb = mongodbEngine(sessionsOver(dialMongodb));
