import { hasStatus, messageOf } from "../../../shared/base/errors.ts";
import type { Caller } from "../../../shared/fleet/access/token.ts";
import { Refused, type Site, watches } from "../../../shared/fleet/sites/site.ts";
import { assertPlansRun, NotApprovable, planToApprove } from "../../../shared/inspect/diagnose/approvable.ts";
import { lastReportOf, type WaitingPlan } from "../../../shared/inspect/diagnose/last-report.ts";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";
import { type StatefulCluster, statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { type ChangeEntry, heading } from "../../../shared/model/journal.ts";
import { type ClusterKey, formatKey } from "../../../shared/model/names.ts";
import { acknowledgement } from "../../../shared/reconcile/losses.ts";
import { untilPauseHolds } from "../../../shared/reconcile/pause.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { Problem, unknownCluster } from "../problem.ts";
import { allowedKey, assertRole, roleToApprove } from "./rights.ts";

const answerWithinMs = 8000;

/** Each resolves with what it journalled. The cluster's row follows with the next pass, which each asks for. */
export interface Changes {
  approve(key: ClusterKey, plan: string): Promise<ChangeEntry>;
  acknowledge(key: ClusterKey, losses: string[]): Promise<ChangeEntry>;
  /** Resolves once no new command can be sent. */
  pause(key: ClusterKey): Promise<ChangeEntry>;
  resume(key: ClusterKey): Promise<ChangeEntry>;
  reconcile(key: ClusterKey): Promise<ChangeEntry>;
}

type ChangeRequest = Pick<ChangeEntry, "change" | "plan" | "losses">;

export function changes(dependencies: ApiDependencies, caller: Caller): Changes {
  const { fleet, journal, queue, log } = dependencies;

  function permitted(given: ClusterKey, { change }: ChangeRequest): ClusterKey {
    const key = allowedKey(caller, given);
    assertRole(caller, "operator", change);
    return key;
  }

  /** The journal is written first, so that no change can happen without a record of who asked for it. */
  async function journalled<Result>(
    key: ClusterKey,
    request: ChangeRequest,
    work: () => Promise<Result>,
  ): Promise<[ChangeEntry, Result]> {
    const entryNow = (): ChangeEntry => ({
      ...heading("change", new Date(dependencies.now()).toISOString(), key),
      ...request,
      by: { name: caller.name, tokenId: caller.id },
    });
    const entry = entryNow();
    await journal.append(entry);
    log.info(`${caller.name} asked to ${request.change}`, { cluster: formatKey(key), tokenId: caller.id });
    try {
      return [entry, await work()];
    } catch (error) {
      await journal.append({ ...entryNow(), error: messageOf(error) });
      throw error;
    }
  }

  async function requestPass(key: ClusterKey): Promise<void> {
    const refused = await queue.send([newEvent("cluster-changed", key, { reason: "Requested" })]);
    if (refused.length > 0) throw new Problem("Unavailable", "The queue refused the request. Try again.");
  }

  /** Decides from a fresh read of the StatefulCluster. The fleet's row may be out of date. */
  async function edit(
    given: ClusterKey,
    request: ChangeRequest,
    specFor: (cluster: StatefulCluster) => object,
  ): Promise<ChangeEntry> {
    const key = permitted(given, request);
    const ref = { namespace: key.namespace, name: key.name };
    const site = await atSite(key, () => dependencies.openSite(key.site));
    assertWatches(site, key);
    const client = (): Kubernetes => site.connect(AbortSignal.timeout(answerWithinMs));
    const cluster = await atSite(key, () => client().get(statefulClusters, ref));
    if (!cluster) throw new Problem("NotFound", `There is no StatefulCluster ${formatKey(key)}.`);
    const patch = { metadata: { uid: cluster.metadata.uid }, spec: specFor(cluster) };
    const [entry, patched] = await journalled(key, request, () =>
      atSite(key, () => client().patch(statefulClusters, ref, patch)),
    );
    const patchedAt = Date.now();
    // The forwarder sees the edit too, unless it is down.
    await requestPass(key).catch((error: unknown) =>
      log.warn(`Could not ask for a pass: ${messageOf(error)}`),
    );
    if (request.change === "pause")
      await untilPauseHolds(patched, { get: (resource, of) => client().get(resource, of) }, patchedAt);
    return entry;
  }

  return {
    approve: (key, plan) =>
      edit(key, { change: "approve", plan }, (cluster) => {
        assertRole(caller, roleToApprove(approvablePlan(cluster, plan)), "approve a plan that may lose data");
        return { approvedPlan: plan };
      }),
    acknowledge: (key, losses) =>
      edit(key, { change: "acknowledge", losses }, (cluster) => {
        const known = new Set(cluster.status.losses?.map(({ id }) => id));
        if (!losses.every((id) => known.has(id)))
          throw new Problem("Conflict", "The cluster has no such loss. Read its findings again.");
        return acknowledgement(cluster, losses);
      }),
    pause: (key) => edit(key, { change: "pause" }, () => ({ paused: true })),
    resume: (key) => edit(key, { change: "resume" }, () => ({ paused: false })),
    async reconcile(given) {
      const request = { change: "reconcile" } as const;
      const key = permitted(given, request);
      if (!(await fleet.cluster(key))) throw unknownCluster(key);
      // If the site cannot be opened, the request goes ahead: the functions check the site themselves.
      const site = await dependencies.openSite(key.site).catch(() => undefined);
      if (site) assertWatches(site, key);
      const [entry] = await journalled(key, request, () => requestPass(key));
      return entry;
    },
  };
}

/** The site's credentials may also reach namespaces that another Reknit looks after. */
function assertWatches(site: Site, key: ClusterKey): void {
  if (!watches(site, key.namespace))
    throw new Problem("NotFound", `Reknit does not watch namespace ${key.namespace} at site ${key.site}.`);
}

function approvablePlan(cluster: StatefulCluster, id: string): WaitingPlan {
  try {
    const report = lastReportOf(cluster);
    assertPlansRun(report);
    return planToApprove(report, id);
  } catch (error) {
    throw error instanceof NotApprovable ? new Problem("Conflict", error.message) : error;
  }
}

async function atSite<Result>({ site }: ClusterKey, call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    if (error instanceof Refused) throw new Problem("NotFound", `Reknit knows no site ${site}.`);
    if (hasStatus(error, 404, 409))
      throw new Problem("Conflict", "The cluster was deleted or replaced meanwhile.");
    const hint = hasStatus(error, 403) ? " Is reconciler.remoteApproval on in the site's chart?" : "";
    throw new Problem("SiteUnavailable", `The call to site ${site} failed: ${messageOf(error)}${hint}`);
  }
}
