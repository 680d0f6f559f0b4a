import type { Context } from "../../engine-kit/concern.ts";
import type { PodGroup } from "../../model/pod-group.ts";

/** A login costs the server a bcrypt hash, on top of the tunnel and two queries. */
export const askTimeoutMs = 5000;

export interface CqlTarget extends Pick<PodGroup, "tls" | "credentials"> {
  pod: string;
  port: number;
}

/** One connection to one node, so that every answer is that node's own. */
export interface CqlClient {
  /** Rows as plain JSON: a UUID or an address is its text. */
  query(cql: string): Promise<unknown[]>;
  close(): void;
}

export type DialCql = (context: Context, target: CqlTarget) => Promise<CqlClient>;
