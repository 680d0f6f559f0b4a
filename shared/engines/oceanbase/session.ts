import * as z from "zod";
import { type DialSql, hasErrno, type SqlClient, SqlError } from "../../engine-kit/sql/client.ts";
import type { OceanbaseContext, Row, SqlView } from "./snapshot.ts";
import { sqlPortOf } from "./spec.ts";

const startingOrStopping = [8001, 8002];
const noSuchDatabaseOrTable = [1049, 1146];

const baselineQuery =
  "SELECT column_value FROM oceanbase.__all_core_table WHERE table_name = '__all_global_stat' AND column_name = 'baseline_schema_version'";
const baselineSchema = z.array(z.object({ column_value: z.coerce.number() }));

// DBA_OB_SERVERS shows the same, but only from version 4.
const serverListQuery =
  "SELECT svr_ip, svr_port, zone, status, start_service_time, stop_time, with_rootserver FROM oceanbase.__all_server ORDER BY id";
const serverRowSchema = z.object({
  svr_ip: z.string(),
  svr_port: z.coerce.number(),
  zone: z.string(),
  status: z.string().toLowerCase(),
  start_service_time: z.coerce.number(),
  stop_time: z.coerce.number(),
  with_rootserver: z.coerce.number(),
});
const serverListSchema = z.array(serverRowSchema);

/** A pass has one session for its commands to each pod. So a command reaches the very process that was observed, or fails. */
export function sessionWith(
  dial: DialSql,
  context: OceanbaseContext,
  pod: string,
  purpose = "commands",
): Promise<SqlClient> {
  return context.keep(`oceanbase/${purpose}/${pod}`, () => {
    const { credentials, tls } = context.spec.servers;
    const server = { pod, port: sqlPortOf(context.spec) };
    return context.logIn(server, credentials, (given) =>
      dial(context, {
        ...server,
        tls,
        credentials: given,
        ...(purpose === "commands" && { poll: readSigns }),
      }),
    );
  });
}

/** What is asked between passes. A server that has no cluster yet refuses it, which is a sign like any other. */
async function readSigns(session: Pick<SqlClient, "query">): Promise<string> {
  try {
    return JSON.stringify(await session.query(serverListQuery));
  } catch (error) {
    if (error instanceof SqlError) return String(error.errno);
    throw error;
  }
}

export async function askServer(dial: DialSql, context: OceanbaseContext, pod: string): Promise<SqlView> {
  try {
    const session = await sessionWith(dial, context, pod);
    // This comes first. A server without a cluster refuses it at once, but knows __all_core_table and lets that query time out.
    const roster = await readServerList(session);
    const [baseline] = baselineSchema.parse(await session.query(baselineQuery));
    if (!baseline || baseline.column_value <= 0) return { kind: "half-formed" };
    return { kind: "member", roster };
  } catch (error) {
    if (hasErrno(error, ...startingOrStopping)) return { kind: "starting" };
    if (hasErrno(error, ...noSuchDatabaseOrTable)) return { kind: "blank" };
    throw error;
  }
}

export async function readServerList(session: SqlClient): Promise<Row[]> {
  const rows = serverListSchema.parse(await session.query(serverListQuery));
  return rows.map((row) => ({
    host: row.svr_ip,
    port: row.svr_port,
    zone: row.zone,
    state: stateOf(row),
    rootService: row.with_rootserver !== 0,
  }));
}

function stateOf({ status, start_service_time, stop_time }: z.infer<typeof serverRowSchema>): Row["state"] {
  if (status === "deleting") return "deleting";
  if (status !== "active") return "inactive";
  if (stop_time > 0) return "stopped";
  return start_service_time > 0 ? "serving" : "starting";
}
