import { AccessDenied } from "../../base/errors.ts";
import type { Reply } from "./client.ts";

/** Throws the server's refusal, if that is what the reply is. */
export function valueOf(reply: Reply | undefined): unknown {
  if (!reply) throw new Error("the server left a command unanswered");
  if ("value" in reply) return reply.value;
  throw /^(NOAUTH|NOPERM|WRONGPASS|DENIED)/.test(reply.error)
    ? new AccessDenied(reply.error)
    : new Error(reply.error);
}

/** RESP2 gives a map as a flat list of names and values. */
export function mapOf(flat: unknown[]): unknown {
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 ? [] : [[name, flat[at + 1]]])));
}
