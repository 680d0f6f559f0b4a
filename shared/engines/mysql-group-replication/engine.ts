import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { dialSql } from "../../engine-kit/sql/dial.ts";
import { servicesConcern } from "../services/concern.ts";
import { governingServices } from "../services/needs.ts";
import { actions, finding } from "./catalogue.ts";
import type { Command } from "./commands.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { run } from "./run.ts";
import { type OpenSession, sessionsOver } from "./session.ts";
import { type Memory, memorySchema, type Seen, seenSchema } from "./snapshot.ts";
import { defaultPort, type MysqlSpec, mysqlSpecSchema } from "./spec.ts";

export function mysqlEngine(open: OpenSession): Engine<MysqlSpec> & { spec: typeof mysqlSpecSchema } {
  const membership: Concern<MysqlSpec, Seen, Memory, Command> = {
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    actions,
    observe: (context) => observe(context, open),
    plan,
    run: (command, context) => run(command, context, open),
  };
  return {
    spec: mysqlSpecSchema,
    pods: ({ members }) => [{ role: "member", selector: members.selector }],
    membership,
    discovery: () => import("./discover.ts"),
    services: servicesConcern<MysqlSpec>({
      selector: ({ members }) => members.selector,
      needs: ({ group, spec }) => ({
        wanted: governingServices(group, [{ name: "mysql", port: spec.members.port ?? defaultPort }]),
      }),
    }),
  };
}

export const mysqlGroupReplication = mysqlEngine(sessionsOver(dialSql));
