import { elapsed, minutes } from "../../../base/duration.ts";
import { unreachableFinding } from "../../../engine-kit/answer.ts";
import { describePod, isLive, isRunning } from "../../../kubernetes/pod-state.ts";
import { type Finding, pageAfterMs } from "../../../model/plan.ts";
import { serverStatusOf } from "../container.ts";
import type { OceanbaseSnapshot } from "../snapshot.ts";
import { hostSchema, wordSchema } from "../values.ts";
import { says, type Server, wantedCount } from "./servers.ts";
import { needsStart } from "./start.ts";

const slowStartMs = minutes(10);

export function about(server: Server, code: string, severity: Finding["severity"], text: string): Finding {
  return {
    code,
    severity,
    message: `Pod ${server.name} ${text}`,
    target: { kind: "Pod", name: server.name },
  };
}

/** For a fault that an operator or the agent may be about to mend. */
export function criticalIfItLasts(finding: Finding): Finding {
  return { ...finding, severity: "warning", criticalAfterMs: pageAfterMs };
}

/** What is wrong below the cluster: with pods, claims, agents and ports. */
export function podFindings(servers: Server[], snapshot: OceanbaseSnapshot): Finding[] {
  return [
    ...missingPods(servers, snapshot),
    ...(snapshot.seen.terminatingClaims?.map(claimTerminating) ?? claimsUnknown(servers)),
    ...servers.flatMap((server) => [...misplaced(server), ...notAnswering(server, snapshot)]),
  ];
}

function missingPods(servers: Server[], snapshot: OceanbaseSnapshot): Finding[] {
  const wanted = wantedCount(snapshot);
  if (servers.length >= Math.max(1, wanted)) return [];
  const oneByOne = snapshot.seen.group.statefulSets.find(
    ({ spec }) => spec.podManagementPolicy !== "Parallel",
  );
  const advice = oneByOne
    ? `StatefulSet ${oneByOne.metadata.name} waits for each pod to be ready before it makes the next: give it podManagementPolicy Parallel.`
    : "Check whatever makes the pods, and the selector and serverCount in the spec.";
  const count =
    wanted === 0 ? "No server pod is wanted." : `${servers.length} of ${wanted} server pods exist.`;
  return [{ code: "PodsMissing", severity: "warning", message: `${count} ${advice}` }];
}

function claimsUnknown(servers: Server[]): Finding[] {
  if (!servers.some((server) => says(server, "blank"))) return [];
  const message =
    "Reknit cannot list the claims, so it neither bootstraps nor adds a blank server: its claim may be being deleted. If this lasts, check its permissions.";
  return [{ code: "ClaimsUnknown", severity: "warning", message }];
}

function claimTerminating(name: string): Finding {
  return {
    code: "ClaimTerminating",
    severity: "warning",
    message: `Claim ${name} is being deleted. Reknit waits, and builds nothing on it. If this lasts, check its finalizers and the pod that mounts it.`,
    target: { kind: "PersistentVolumeClaim", name },
  };
}

function misplaced(server: Server): Finding[] {
  const { pod, zone, host } = server;
  if (!isLive(pod)) return [];
  if (!wordSchema.safeParse(zone).success) {
    const fault =
      zone === undefined ? "names no zone" : "has a zone that is not just letters, digits, - and _";
    const text = `${fault}, so Reknit neither starts nor adds it. Label it, and name the label in zoneLabel.`;
    return [about(server, "ZoneUnknown", "critical", text)];
  }
  if (host === undefined || hostSchema.safeParse(host).success) return [];
  const text = "has no IPv4 address, so Reknit neither starts nor adds it. Make IPv4 the pods' first family.";
  return [about(server, "AddressUnusable", "critical", text)];
}

function notAnswering(server: Server, snapshot: OceanbaseSnapshot): Finding[] {
  const { name, pod, sql, agent } = server;
  if (!isRunning(pod)) {
    const text = `is ${describePod(pod)}${pod.status.podIP ? "" : " and has no IP yet"}. Reknit waits for it. If this lasts, see its events.`;
    return [about(server, "MemberNotRunning", "warning", text)];
  }
  const findings = agent?.kind === "unreachable" ? [unreachableFinding(name, agent)] : [];
  if (sql?.kind === "unreachable" && sql.cause !== "refused") {
    const finding = unreachableFinding(name, sql);
    // A new server refuses the password until an operator has bootstrapped it and set one.
    findings.push(sql.cause === "denied" ? criticalIfItLasts(finding) : finding);
  }
  if (needsStart(server, snapshot)) {
    const text =
      "has an agent, which has started no server. Reknit starts it once it knows where its peers are.";
    return [...findings, about(server, "ServerNotStarted", "warning", text)];
  }
  if (says(server, "starting"))
    return [...findings, starting(server, "says that it is starting or stopping", snapshot)];
  const refused = sql?.kind === "unreachable" && sql.cause === "refused";
  return refused ? [...findings, starting(server, "refuses SQL connections", snapshot)] : findings;
}

function starting(server: Server, evidence: string, { spec, now }: OceanbaseSnapshot): Finding {
  const since = serverStatusOf(server.pod, spec)?.state.running?.startedAt ?? "";
  // A missing time, or Go's zero time in the year 1, is unknown and not long ago.
  if (Date.parse(since) > 0 && elapsed(since, now) > slowStartMs) {
    const text = `${evidence}, though its container has run for over 10 minutes. Reknit deletes nothing to retry. Look in observer.log for the cause, such as too little memory or disk.`;
    return criticalIfItLasts(about(server, "ServerNotUp", "warning", text));
  }
  const text = `${evidence}. Reknit waits for it. If this lasts, look in observer.log.`;
  return about(server, "ServerStarting", "warning", text);
}
