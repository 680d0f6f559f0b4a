import { elapsed, soonest } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { within } from "../base/within.ts";
import type { Engine } from "../engine-kit/engine.ts";
import { type ClusterSpec, type ConcernCode, loadFor } from "../engines/stateful-cluster.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import { type StatefulCluster, statefulClusters } from "../kubernetes/resources.ts";
import { heading, type Journal, journalTimeoutMs, type Trigger } from "../model/journal.ts";
import { type ClusterKey, type ClusterRef, formatKey } from "../model/names.ts";
import type { ConcernName } from "../model/plan.ts";
import type { ClusterStatus } from "../model/status.ts";
import type { SwitchoverRequest } from "../model/switchover.ts";
import { announce, announcements, recoveryBetween } from "./announce.ts";
import { bindConcerns } from "./concerns.ts";
import { type Loan, openAccess } from "./context.ts";
import { invalidSpecFinding } from "./explain.ts";
import { withAcknowledged } from "./losses.ts";
import type { RecentLists } from "./namespace-lists.ts";
import { pageDueMs } from "./outage.ts";
import { specCheck } from "./pause.ts";
import { reconcileConcern } from "./reconcile-concern.ts";
import {
  type Change,
  changesBetween,
  specInForce,
  switchoverAnswered,
  wasEdited,
  withRequests,
} from "./requests.ts";
import type { ConcernReport } from "./scope.ts";
import type { PasswordsRead } from "./secrets.ts";
import { type StatusStore, statusStore } from "./status-store.ts";
import { invalidSpecStatus, nextStatus } from "./status.ts";
import { screenRequest } from "./switchover.ts";

/** Kept back from the deadline, to write the status. */
const reportingMs = 2000;

export interface PassRequest {
  id: string;
  key: ClusterKey;
  concerns: readonly ConcernName[];
  triggers: Trigger[];
  /** When the pass must be over, in epoch milliseconds. No action starts in its last ten seconds. */
  deadline: number;
}

export interface PassDependencies {
  kubernetes: Kubernetes;
  journal: Journal;
  log: Log;
  now(): number;
  /** Shared by the passes of one process. */
  passwordsRead?: PasswordsRead;
  /** Shared by the passes of one site. Without it, every list is whole. */
  recentLists?: RecentLists;
  /** Without it, every connection ends with the pass. */
  loan?: Loan;
  /** The Lease under which this process acts. The status names it, so that a reader can tell whether it is stale. */
  lease?: string;
  /** In place of the registry. */
  engines?: Record<string, Engine>;
}

export interface PassResult {
  /** Left out if the StatefulCluster no longer exists. */
  cluster?: StatefulCluster;
  /** As the pass found it. */
  statusBefore?: ClusterStatus;
  reports: ConcernReport[];
  lookAgainMs?: number;
  /** A fault that stands now will page in this time, so a pass is needed then. */
  pageDueMs?: number;
  /** How long the cluster had not been Ready, if this pass found it Ready again. */
  healedAfterMs?: number;
  /** It is Ready again, but writes were lost. */
  lostWrites?: boolean;
}

/** The latest event from a site's forwarder, of those that an invocation received. */
export interface ForwarderReport {
  forwarderVersion: string;
  resyncMs?: number;
  queueLagMs: number;
}

/** A pass has a result, or else an error. */
export interface FinishedPass extends PassRequest {
  tookMs: number;
  result?: PassResult;
  error?: unknown;
  /** Left out if only Reknit's own events asked for the pass. */
  forwarder?: ForwarderReport;
}

interface Pass extends PassRequest, PassDependencies {
  code: ConcernCode;
  read: StatefulCluster;
  ref: ClusterRef;
  store: StatusStore;
  began: number;
}

/**
 * One pass: reads the StatefulCluster afresh, reconciles its concerns side by side, and writes the status.
 * The caller holds the cluster's lock. It rejects only if the StatefulCluster cannot be read or written.
 */
export async function runPass(request: PassRequest, dependencies: PassDependencies): Promise<PassResult> {
  const { namespace, name } = request.key;
  const { kubernetes } = dependencies;
  const began = dependencies.now();
  const read = await kubernetes.get(statefulClusters, { namespace, name });
  if (!read || read.metadata.deletionTimestamp !== undefined) return { reports: [] };

  const ref = { namespace, name, uid: read.metadata.uid };
  const store = statusStore(kubernetes, namespace, read);
  const unchecked = specInForce(read);
  const { schema, engines, retentionConcern } = await loadFor(unchecked);
  const code = { engines: dependencies.engines ?? engines, retentionConcern };
  const pass = { ...request, ...dependencies, code, read, ref, store, began };
  const { generation } = read.metadata;
  const spec = schema.safeParse(unchecked);
  if (!spec.success) {
    const invalid = invalidSpecFinding(spec.error);
    return report(pass, [], (status, now) => invalidSpecStatus(status, invalid, { generation, now }));
  }
  const bound = bindConcerns(spec.data, pass.code);
  const time = new Date(began).toISOString();
  const role = bound.find(({ concern }) => concern.movableRole)?.concern.movableRole;
  const screened = screenRequest(read, { role, policy: spec.data, now: time });
  const [reports] = await Promise.all([
    reconcileConcerns(pass, spec.data, screened.request),
    noteRequests(pass, async () => {
      await store.write((status) => withRequests(status, read));
      return changesBetween(read.status, store.current());
    }),
  ]);
  const switchover = screened.refusal ?? reports.find((each) => each.switchover)?.switchover;
  await noteRequests(pass, async () => switchoverAnswered(read, switchover ?? store.current().switchover));
  const update = { generation, began: time, concerns: bound.map((each) => each.name), reports, switchover };
  return report(pass, reports, (status, now) => nextStatus(status, { ...update, now }));
}

/** Puts people's new requests in the journal. No repair depends on it, so it never rejects. */
async function noteRequests(
  { key, began, journal, log }: Pass,
  news: () => Promise<Change[]>,
): Promise<void> {
  try {
    const head = heading("change", new Date(began).toISOString(), key);
    for (const change of await news()) await within(journalTimeoutMs, journal.append({ ...head, ...change }));
  } catch (error) {
    log.warn("Could not record a person's request", { cluster: formatKey(key), error: messageOf(error) });
  }
}

async function reconcileConcerns(
  pass: Pass,
  spec: ClusterSpec,
  switchover?: SwitchoverRequest,
): Promise<ConcernReport[]> {
  // The status will say that it has observed this generation, so an edited spec wakes every concern.
  const edited = wasEdited(pass.read, pass.read.status);
  const woken = bindConcerns(spec, pass.code).filter(({ name }) => edited || pass.concerns.includes(name));
  const access = openAccess(pass.kubernetes, pass.ref, pass.passwordsRead, pass.loan);
  try {
    const confirmSpec = specCheck(pass.read, pass.began, pass);
    const scope = { ...pass, spec, switchover, access, confirmSpec, deadline: pass.deadline - reportingMs };
    return await Promise.all(woken.map((bound) => reconcileConcern(bound, scope)));
  } finally {
    access.close();
  }
}

/** Writes the status, and then tells of what is new in it through Kubernetes Events and the journal. */
async function report(
  pass: Pass,
  reports: ConcernReport[],
  next: (last: ClusterStatus, now: string) => ClusterStatus,
): Promise<PassResult> {
  const { read, store, key } = pass;
  const time = new Date(pass.now()).toISOString();
  await store.report((last) => ({
    ...next(withAcknowledged(last, specInForce(read)), time),
    lease: pass.lease,
  }));

  const status = store.current();
  const recovery = recoveryBetween(read.status, status);
  const healedAfterMs = recovery && elapsed(recovery.since, time);
  const lostWrites = recovery?.lostWrites;
  const outcomes = reports.flatMap((concern) => concern.outcomes);
  const writes = announcements(read.status, status, outcomes).map((news) =>
    announce(pass.kubernetes, pass.ref, news, time),
  );
  if (healedAfterMs !== undefined) {
    const entry = { ...heading("healed", time, key), pass: pass.id, afterMs: healedAfterMs, lostWrites };
    writes.push(within(journalTimeoutMs, pass.journal.append(entry)));
  }
  // The status already says all this, so a lost notice is no reason to run the pass again.
  const lost = (await Promise.allSettled(writes)).find((write) => write.status === "rejected");
  if (lost)
    pass.log.warn("Could not record a notice", { cluster: formatKey(key), error: messageOf(lost.reason) });

  const lookAgainMs = soonest(reports.map((concern) => concern.lookAgainMs));
  const found = reports.flatMap((concern) => concern.findings);
  return {
    cluster: { ...read, status },
    statusBefore: read.status,
    reports,
    lookAgainMs,
    pageDueMs: pageDueMs(status, found, time),
    healedAfterMs,
    lostWrites,
  };
}
