import { seconds } from "../../base/duration.ts";
import type { Finding, Plan, Repair } from "../../model/plan.ts";
import { bootstrap } from "./plan/bootstrap.ts";
import { allPresent, classify, type State, votes, type Witness } from "./plan/classify.ts";
import * as hold from "./plan/holds.ts";
import { membersOf } from "./plan/members.ts";
import {
  addServers,
  deleteReplaced,
  isServing,
  lossesIn,
  markReady,
  recordFormed,
} from "./plan/membership.ts";
import { podFindings } from "./plan/pod-findings.ts";
import { rosterFindings } from "./plan/roster-findings.ts";
import { type Server, serversOf } from "./plan/servers.ts";
import { likelyRootServers, startServers } from "./plan/start.ts";
import type { Memory, OceanbaseSnapshot } from "./snapshot.ts";

type Decision = Pick<Plan, "state" | "summary" | "findings" | "repairs">;

/** These do not pass by themselves, so the resync is soon enough. */
const needPerson: State["kind"][] = ["unknown", "no-secret", "denied", "not-empty", "split"];

export function plan(given: OceanbaseSnapshot): Plan<Memory> {
  const servers = serversOf(given);
  const state = classify(servers, given);
  const roster = rosterIn(state);
  // Of two clusters, the one on record stays there.
  const keepsRecord = state.kind === "split" && given.memory.formed;
  const memory = roster && !keepsRecord ? recordFormed(servers, roster, given.memory) : recordNew(given);
  const snapshot = { ...given, memory: memory ?? given.memory };

  const decision = decide(state, servers, snapshot);
  const ready = decision.state === "Healthy";
  return {
    ...decision,
    ready,
    writable: state.kind === "unknown" ? undefined : state.kind === "serving",
    losses: "witness" in state ? lossesIn(state.witness.roster, given.memory) : undefined,
    findings: [...decision.findings, ...podFindings(servers, snapshot)],
    memory,
    members: membersOf(servers, roster ?? []),
    // Kubernetes sends no event when a port opens or a statement ends.
    lookAgainMs: ready || needPerson.includes(state.kind) ? undefined : seconds(1),
  };
}

function recordNew({ seen, memory }: OceanbaseSnapshot): Memory | undefined {
  return seen.newlyMade ? { ...memory, seenNew: true } : undefined;
}

function rosterIn(state: State): Witness["roster"] | undefined {
  if (state.kind === "split") return state.sides[0].roster;
  return "witness" in state ? state.witness.roster : undefined;
}

function decide(state: State, servers: Server[], snapshot: OceanbaseSnapshot): Decision {
  const { memory } = snapshot;
  const start = (): Repair[] => startServers(servers, likelyRootServers(servers, snapshot), snapshot);
  // A first start waits for every address, so that each server is told of every zone.
  const firstStart = (): Repair[] => (allPresent(servers, snapshot) ? start() : []);
  const anyStart = (): Repair[] => (memory.formed ? start() : firstStart());
  switch (state.kind) {
    case "unknown":
      return { state: "Unknown", summary: "The servers' state is unknown.", findings: [], repairs: [] };
    case "no-secret":
      return { state: "SecretMissing", summary: "Reknit cannot log in.", findings: [], repairs: anyStart() };
    case "denied":
      return {
        state: "AccessDenied",
        summary: "Every server turns Reknit away.",
        findings: hold.noPasswordYet(snapshot),
        repairs: [],
      };
    case "waiting":
      return because(hold.notFormed(memory), "Waiting for every server to answer.", firstStart());
    case "blank":
      return because(hold.notFormed(memory), "Every server is blank.", bootstrap(state.servers, snapshot));
    case "bootstrapping":
      return because(hold.bootstrapping(state.attempt), "A bootstrap may be running.", firstStart());
    case "half-formed":
      return because(hold.halfFormed(), "A bootstrap has not finished.", firstStart());
    case "not-empty":
      return because(hold.notEmpty(state.refusal), "The servers hold data, but do not serve.", firstStart());
    case "serving":
      return keepWhole(servers, state.witness, snapshot);
    case "quorum-lost":
      return because(hold.quorumLost(state.witness.roster), "Most zones have no active server.", start());
    case "unavailable":
      return because(hold.unavailable(servers, memory), "No server answers for the cluster.", start());
    case "formed-but-blank":
      return because(hold.formedButBlank(servers, memory), "A formed cluster shows no data.");
    case "split":
      return because(hold.split(state.sides), "The pods belong to two clusters.");
  }
}

function because(finding: Finding, summary: string, repairs: Repair[] = []): Decision {
  return { state: finding.code, summary, findings: [finding], repairs };
}

function keepWhole(servers: Server[], witness: Witness, snapshot: OceanbaseSnapshot): Decision {
  const { roster } = witness;
  const voters = roster.filter(votes).map(({ host, port }) => ({ host, port }));
  const findings = rosterFindings(servers, roster);
  const serving = servers.filter((server) => isServing(server, roster)).length;
  const whole = findings.length === 0 && serving === servers.length && allPresent(servers, snapshot);
  return {
    state: whole ? "Healthy" : "Degraded",
    summary: `${serving} of ${roster.length} listed servers are serving.`,
    findings,
    repairs: [
      ...startServers(servers, voters, snapshot),
      ...markReady(servers, roster, snapshot),
      ...addServers(servers, witness, snapshot),
      ...deleteReplaced(servers, witness, snapshot),
    ],
  };
}
