import { later, milliseconds, minutes } from "../../../base/duration.ts";
import { remember } from "../../../engine-kit/actions.ts";
import type { Repair } from "../../../model/plan.ts";
import type { CommandOf } from "../commands.ts";
import type { Memory, OceanbaseSnapshot } from "../snapshot.ts";
import { aimAt, firstOfEachZone, type Placed } from "./servers.ts";

/** The server lets a bootstrap run this long, whatever the session's timeout. */
const leastTimeoutMs = minutes(10);

/** The statement leaves some time after the snapshot, and the next pass may run on another clock. */
const marginMs = minutes(2);

/** The timeout goes first, on the same session: if that has died, nothing is recorded and nothing need be waited out. */
export function bootstrap(servers: Placed[], { now, cluster, spec, memory }: OceanbaseSnapshot): Repair[] {
  const listed = firstOfEachZone(servers);
  const [first] = listed;
  if (!first) return [];
  const timeoutMs = Math.max(milliseconds(spec.bootstrapTimeout), leastTimeoutMs);
  const attempt = {
    sentTo: first.process,
    node: first.pod.spec.nodeName,
    listed: listed.map(({ process }) => process.uid),
    until: later(now, timeoutMs + marginMs),
  };
  const recorded: Memory = { ...memory, attempt };
  const setTimeLimit: CommandOf<"set-timeout"> = {
    verb: "set-timeout",
    ...aimAt(first, listed),
    reason: "A bootstrap outlasts a session's usual timeout.",
    timeoutMs,
  };
  const send: CommandOf<"bootstrap"> = {
    verb: "bootstrap",
    ...aimAt(first, listed),
    reason: `Every server answers and is blank. Listing ${listed.map(({ zone, host }) => `${host} in ${zone}`).join(", ")}.`,
    region: spec.region,
    servers: listed.map(({ zone, host }) => ({ zone, host, port: spec.rpcPort })),
    memory: recorded,
  };
  const record = remember(cluster, recorded, "Record the bootstrap before it is sent.");
  const risk = memory.seenNew
    ? undefined
    : "These pods are younger than their claims or StatefulSet, and Reknit has no record of the earlier ones. If those formed a cluster, a bootstrap puts an empty one in its place: restore the volumes instead.";
  return [{ id: "bootstrap", risk, actions: [setTimeLimit, record, send] }];
}
