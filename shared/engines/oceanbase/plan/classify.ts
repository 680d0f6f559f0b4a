import { elapsed } from "../../../base/duration.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import { nodesVouch } from "../../../engine-kit/group.ts";
import { isLive } from "../../../kubernetes/pod-state.ts";
import { isSameProcess } from "../container.ts";
import type { Attempt, OceanbaseSnapshot, Row } from "../snapshot.ts";
import { isPlaced, type Placed, says, type Server, wantedCount } from "./servers.ts";

/** The server that was asked, or another that was listed, holds data. */
const notEmpty = [4015, 4005];

/** A server that answers for the cluster, and the list that it gave. */
export interface Witness {
  server: Server;
  roster: Row[];
}

export type State =
  | { kind: "unknown" }
  | { kind: "no-secret" }
  | { kind: "denied" }
  | { kind: "split"; sides: [Witness, Witness] }
  | { kind: "quorum-lost"; witness: Witness }
  | { kind: "serving"; witness: Witness }
  | { kind: "formed-but-blank" }
  | { kind: "unavailable" }
  | { kind: "bootstrapping"; attempt: Attempt }
  | { kind: "half-formed" }
  | { kind: "not-empty"; refusal: string }
  | { kind: "waiting" }
  | { kind: "blank"; servers: Placed[] };

export function classify(servers: Server[], snapshot: OceanbaseSnapshot): State {
  const causes = servers.map(({ sql }) => sql?.kind === "unreachable" && sql.cause);
  if (causes.includes("unknown")) return { kind: "unknown" };
  if (causes.includes("no-secret")) return { kind: "no-secret" };
  // The cluster may well be serving.
  if (causes.length > 0 && causes.every((cause) => cause === "denied")) return { kind: "denied" };

  const witnesses = witnessesOf(servers);
  const [witness] = witnesses;
  if (witness) {
    const rival = witnesses.find((other) => !overlap(witness, other));
    if (rival) return { kind: "split", sides: [witness, rival] };
    return { kind: hasQuorum(witness.roster) ? "serving" : "quorum-lost", witness };
  }

  const allBlank = allPresent(servers, snapshot) && servers.every((server) => says(server, "blank"));
  if (snapshot.memory.formed) return { kind: allBlank ? "formed-but-blank" : "unavailable" };
  return classifyUnformed(servers, allBlank, snapshot);
}

function classifyUnformed(servers: Server[], allBlank: boolean, snapshot: OceanbaseSnapshot): State {
  const { attempt } = snapshot.memory;
  if (attempt && mayBeRunning(attempt, servers, snapshot)) return { kind: "bootstrapping", attempt };
  if (servers.some((server) => says(server, "half-formed"))) return { kind: "half-formed" };
  const refusal = attempt && standingRefusal(attempt, servers);
  if (refusal !== undefined) return { kind: "not-empty", refusal };
  if (!allBlank || snapshot.seen.terminatingClaims?.length !== 0) return { kind: "waiting" };
  return { kind: "blank", servers: servers.filter(isPlaced) };
}

/** Every pod that should exist is live, with a zone and an address. */
export function allPresent(servers: Server[], snapshot: OceanbaseSnapshot): boolean {
  return servers.length >= Math.max(1, wantedCount(snapshot)) && servers.every(isPlaced);
}

/** The root service keeps the list, so its word comes first. */
function witnessesOf(servers: Server[]): Witness[] {
  const witnesses = servers.flatMap((server) => {
    const view = valueOf(server.sql);
    return isLive(server.pod) && view?.kind === "member" ? [{ server, roster: view.roster }] : [];
  });
  const rank = ({ server, roster }: Witness): number =>
    roster.some(({ host, rootService }) => rootService && host === server.host) ? 0 : 1;
  return witnesses.toSorted((a, b) => rank(a) - rank(b));
}

function overlap(a: Witness, b: Witness): boolean {
  const hosts = new Set(a.roster.map(({ host }) => host));
  return a === b || b.roster.some(({ host }) => hosts.has(host));
}

/** A stopped or starting server leads nothing, but it votes. */
export function votes({ state }: Row): boolean {
  return state !== "inactive" && state !== "deleting";
}

function hasQuorum(roster: Row[]): boolean {
  const zones = (rows: Row[]): number => new Set(rows.map(({ zone }) => zone)).size;
  return zones(roster.filter(votes)) * 2 > zones(roster);
}

/** No query shows a running bootstrap. It is over only once it is refused, timed out, or its server is gone. */
function mayBeRunning(attempt: Attempt, servers: Server[], { now, seen }: OceanbaseSnapshot): boolean {
  if (attempt.refusal || elapsed(attempt.until, now) >= 0) return false;
  const host = servers.find(({ process }) => process.uid === attempt.sentTo.uid);
  return host ? isSameProcess(host.process, attempt.sentTo) : !nodesVouch(seen.nodes, attempt.node);
}

/** Only a new pod can have a new volume. */
function standingRefusal({ refusal, listed }: Attempt, servers: Server[]): string | undefined {
  const samePods = listed.every((uid) => servers.some(({ process }) => process.uid === uid));
  return refusal && notEmpty.includes(refusal.errno) && samePods ? refusal.message : undefined;
}
