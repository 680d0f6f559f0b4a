import { type Connection, createConnection } from "mysql2/promise";
import * as z from "zod";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** A session as root, apart from Reknit's own client. Close it with `destroy()`. */
export async function connectAsRoot(lab: Sandbox, pod: string): Promise<Connection> {
  const port = await lab.forward(pod, 3306);
  const connection = await createConnection({
    host: "127.0.0.1",
    port,
    user: "root",
    multipleStatements: true,
    connectTimeout: 60_000,
  });
  return connection.on("error", () => undefined);
}

export async function ask(
  lab: Sandbox,
  pod: string,
  sql: string,
  parameters: string[] = [],
): Promise<unknown> {
  const connection = await connectAsRoot(lab, pod);
  try {
    return (await connection.query(sql, parameters))[0];
  } finally {
    connection.destroy();
  }
}

/** The first column of each row, as text. */
export async function askColumn(lab: Sandbox, pod: string, sql: string): Promise<string[]> {
  const rows = z.array(z.record(z.string(), z.unknown())).parse(await ask(lab, pod, sql));
  return rows.map((row) => String(Object.values(row)[0]));
}

/** The group as that pod sees it, such as `db-0 ONLINE PRIMARY`. Empty outside a group. */
export function viewFrom(lab: Sandbox, pod: string): Promise<string[]> {
  return askColumn(
    lab,
    pod,
    `SELECT CONCAT_WS(' ', SUBSTRING_INDEX(MEMBER_HOST, '.', 1), MEMBER_STATE, MEMBER_ROLE)
      FROM performance_schema.replication_group_members WHERE MEMBER_STATE <> 'OFFLINE' ORDER BY 1`,
  );
}
