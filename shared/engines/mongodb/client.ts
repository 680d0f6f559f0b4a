import type { WrongPassword } from "../../base/errors.ts";
import type { Context, Credentials } from "../../engine-kit/concern.ts";
import type { MongodbSpec } from "./spec.ts";

/** Commands and replies are Extended JSON, in which a timestamp is `{ $timestamp: { t, i } }`. */
export type Document = Record<string, unknown>;

/** One connection to one server. */
export interface MongoClient {
  /** The database is admin, unless named. A refusal rejects with CommandError or AccessDenied. */
  command(command: Document, database?: string): Promise<unknown>;
}

/** A refused login leaves the connection open, with nobody logged in. */
export type Dial = (
  context: Context<MongodbSpec>,
  pod: string,
  credentials?: Credentials,
) => Promise<{ client: MongoClient; refusal?: WrongPassword }>;

/** Gives this pass's one connection to the pod. */
export type Open = (context: Context<MongodbSpec>, pod: string) => Promise<MongoClient>;

/** The server's own codes. */
export const codes = {
  unauthorized: 13,
  authenticationFailed: 18,
  noReplicationEnabled: 76,
  /** Its configuration does not list it. MongoDB calls that REMOVED. */
  invalidReplicaSetConfig: 93,
  notYetInitialized: 94,
};

export class CommandError extends Error {
  override name = "CommandError";
  readonly code: number;

  constructor(code: number, message: string) {
    super(`error ${code}: ${message}`);
    this.code = code;
  }
}

export function codeOf(error: unknown): number | undefined {
  return error instanceof CommandError ? error.code : undefined;
}
