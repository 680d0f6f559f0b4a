import type { Command, CommandOf, Other } from "../commands.ts";
import type { Server } from "./view.ts";

/** What every command to this server has. */
export function to({ name, runId }: Server, reason: string): Pick<Command, "target" | "runId" | "reason"> {
  return { target: { kind: "Pod", name }, runId, reason };
}

export function other({ name, id, runId }: Server): Other {
  return { pod: name, id, runId };
}

export function addressesOf(servers: Server[]): CommandOf<"meet">["peers"] {
  return servers.map(({ name, pod, self }) => ({
    pod: name,
    ip: pod.status.podIP ?? "",
    port: self.port,
    busPort: self.busPort,
  }));
}

export function meet(server: Server, peers: Server[], reason: string): Command {
  return { verb: "meet", ...to(server, reason), peers: addressesOf(peers) };
}

export function replicate(server: Server, master: Server, reason: string): Command {
  return { verb: "replicate", ...to(server, reason), master: other(master) };
}

export function promote(
  replica: Server,
  how: "FORCE" | "TAKEOVER",
  reason: string,
  checks: Pick<CommandOf<"promote">, "ended" | "witnesses"> = {},
): Command {
  return {
    verb: "promote",
    ...to(replica, reason),
    how,
    masterId: replica.self.follows ?? "",
    replid: replica.replid,
    ...checks,
  };
}

/** It goes to every server, since gossip may teach the id to one that lacks it now. */
export function forget(servers: Server[], id: string, reason: string): Command[] {
  return servers.map((server) => ({ verb: "forget", ...to(server, reason), id }));
}
