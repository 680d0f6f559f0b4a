import type { TlsSpec } from "../../model/pod-group.ts";
import type { Context, Credentials } from "../concern.ts";

/** A server that speaks the MySQL protocol. */
export interface SqlTarget {
  pod: string;
  port: number;
  /** The user is root unless named. */
  credentials?: Credentials;
  tls?: TlsSpec;
  /** Lets one query hold several statements, which the server runs even if the client has left. */
  multipleStatements?: boolean;
  /** Lets `reknit run` keep the session, and ask this between passes. See `Reusable`. */
  poll?(client: Pick<SqlClient, "query">): Promise<string>;
  /** The server can start a session afresh with COM_CHANGE_USER, so later passes may use a kept one. */
  changesUser?: boolean;
}

export type SqlParameter = string | number;

/** One session. Each `?` takes the next parameter, escaped. */
export interface SqlClient {
  /** Gives the rows. 64-bit numbers and times are strings. A closed tunnel rejects it. */
  query(sql: string, parameters?: SqlParameter[]): Promise<unknown[]>;
  /**
   * Sends a slow statement, and waits at most `waitMs` for it. A refusal in that time rejects.
   * While it is running the session is busy: any further query waits behind it.
   */
  start(sql: string, parameters: SqlParameter[], waitMs: number): Promise<"done" | "running">;
  close(): void;
}

/** Rejects with ConnectionRefused, AccessDenied or SqlError, among others. */
export type DialSql = (context: Context, target: SqlTarget) => Promise<SqlClient>;

/** The server's own refusal. It never carries the statement, which can hold a password. */
export class SqlError extends Error {
  override name = "SqlError";
  readonly errno: number;

  constructor(errno: number, message: string) {
    super(`error ${errno}: ${message}`);
    this.errno = errno;
  }
}

export function hasErrno(error: unknown, ...errnos: number[]): boolean {
  return error instanceof SqlError && errnos.includes(error.errno);
}
