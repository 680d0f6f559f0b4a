import type { Command, CommandOf, Other } from "../commands.ts";
import { portOf } from "../spec.ts";
import type { Server, View } from "./view.ts";

const busPortOffset = 10_000;

/** What every command to this server has. */
export function to({ name, runId }: Server, reason: string): Pick<Command, "target" | "runId" | "reason"> {
  return { target: { kind: "Pod", name }, runId, reason };
}

export function other({ name, id, runId }: Server): Other {
  return { pod: name, id, runId };
}

/** A server that announces other ports, such as node ports, does not listen on those at its pod's address. */
export function addressesOf(servers: Server[], { spec }: View): CommandOf<"meet">["peers"] {
  const port = portOf(spec);
  return servers.map(({ name, pod, self }) => ({
    pod: name,
    ip: pod.status.podIP ?? "",
    port,
    busPort: self.port === port ? self.busPort : port + busPortOffset,
  }));
}

export function meet(server: Server, peers: Server[], reason: string, view: View): Command {
  return { verb: "meet", ...to(server, reason), peers: addressesOf(peers, view) };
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
