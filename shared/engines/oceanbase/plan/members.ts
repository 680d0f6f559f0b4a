import { valueOf } from "../../../engine-kit/answer.ts";
import { describePod, isRunning } from "../../../kubernetes/pod-state.ts";
import type { Member } from "../../../model/plan.ts";
import type { Row } from "../snapshot.ts";
import { isServing, rowOf } from "./membership.ts";
import type { Server } from "./servers.ts";

export function membersOf(servers: Server[], roster: Row[]): Member[] {
  return servers.map((server) => {
    const row = rowOf(server, roster);
    const condition = isRunning(server.pod)
      ? (row?.state ?? valueOf(server.sql)?.kind)
      : describePod(server.pod);
    return {
      name: server.name,
      role: row?.rootService ? "root service" : "observer",
      health: healthOf(server, roster),
      note: [row?.zone ?? server.zone, condition].filter(Boolean).join(", "),
    };
  });
}

function healthOf(server: Server, roster: Row[]): Member["health"] {
  if (!isRunning(server.pod)) return "down";
  if (isServing(server, roster)) return "ok";
  return valueOf(server.sql) ? "degraded" : "unknown";
}
