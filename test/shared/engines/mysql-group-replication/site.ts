import { KubernetesError } from "../../../../shared/base/errors.ts";
import { mysqlEngine } from "../../../../shared/engines/mysql-group-replication/engine.ts";
import { memorySchema } from "../../../../shared/engines/mysql-group-replication/snapshot.ts";
import { nodes, pods, secrets, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { groupName, mysqlModel } from "../../../models/mysql.ts";
import { siteModel } from "../../../models/site.ts";
import { outcomesIn } from "../../../outcomes.ts";

export const all = ["db-0", "db-1", "db-2"];
export const password = "hunter2-o'clock";

/** Transactions that the group numbered. */
export const writes = (range: string) => `${groupName}:${range}`;

const labels = { app: "db" };

/** Blank servers in running pods, and a StatefulCluster that may heal them. */
export function blankSite(members = all) {
  const db = mysqlModel(members, () => site.now());
  const spec = {
    members: { selector: { matchLabels: labels } },
    recoveryCredentials: { secret: "db", username: "recovery" },
  };
  const site: ReturnType<typeof siteModel> = siteModel(
    { mode: "heal", mysqlGroupReplication: spec },
    { mysqlGroupReplication: mysqlEngine(db.open) },
  );
  const { kubernetes } = site;
  const setNodeReady = (status: string) =>
    kubernetes.put(nodes, {
      metadata: { name: "node" },
      status: { conditions: [{ type: "Ready", status }] },
    });
  const runPod = (name: string) =>
    kubernetes.put(pods, {
      metadata: { name, labels },
      status: {
        phase: "Running",
        podIP: "10.0.0.1",
        containerStatuses: [{ name: "mysql", state: { running: {} } }],
      },
    });
  setNodeReady("True");
  members.forEach(runPod);
  kubernetes.put(secrets, { metadata: { name: "db" }, data: { password: btoa(password) } });
  kubernetes.put(statefulSets, {
    metadata: { name: "db" },
    spec: { replicas: members.length, serviceName: "db", template: { metadata: { labels } } },
  });

  const membership = () => site.status().concerns!.find(({ name }) => name === "membership")!;
  const pass = async () => (await site.pass()).reports.find(({ name }) => name === "membership")!;
  const pages = () =>
    (site.status().findings ?? []).filter(({ severity }) => severity === "critical").map(({ code }) => code);
  return {
    ...site,
    db,
    runPod,
    replacePodAndVolume(pod: string) {
      db.wipe(pod, false);
      kubernetes.remove(pods, pod);
      runPod(pod);
    },
    setNodeReady,
    membership,
    pass,
    passWith: (request: Parameters<typeof site.pass>[0]) => site.pass(request),
    /** A pass each second. */
    async run(seconds: number) {
      for (let second = 0; second < seconds; second++) {
        await pass();
        site.advance(1000);
      }
    },
    /** The findings that ask for a person now. */
    pages,
    /** Runs passes too, and gives every finding that asked for a person meanwhile. */
    async pagesIn(seconds: number, everySeconds = 1) {
      const codes = new Set<string>();
      for (let second = 0; second < seconds; second += everySeconds) {
        await pass();
        site.advance(everySeconds * 1000);
        for (const code of pages()) codes.add(code);
      }
      return [...codes];
    },
    /** The engine's commands that were sent, such as `join db-0`. */
    sent: (...verbs: string[]) =>
      outcomesIn(site.entries)
        .filter(({ target, result }) => target.kind === "Pod" && ["done", "failed"].includes(result))
        .filter(({ verb }) => (verbs.length > 0 ? verbs.includes(verb) : verb !== "make-read-only"))
        .map(({ verb, target }) => `${verb} ${target.name}`),
    /** The last membership plan that was journalled. */
    plan: () =>
      site.entries
        .flatMap((entry) => (entry.kind === "plan" && entry.concern === "membership" ? entry.plan : []))
        .at(-1)!,
    losses: () => site.status().losses ?? [],
    message: (code: string) => site.status().findings?.find((finding) => finding.code === code)?.message,
    memory: () => memorySchema.parse(site.status().memory?.["mysqlGroupReplication"] ?? {}),
    /** The commands that a person is asked to approve. */
    pendingSteps: () =>
      (membership().pendingPlan?.actions ?? [])
        .filter(({ target }) => target.kind === "Pod")
        .map(({ verb, target }) => `${verb} ${target.name}`),
    failLists(kind: string) {
      kubernetes.before = (call) => {
        if (call.verb === "list" && call.kind === kind) throw new KubernetesError(429, "too many requests");
      };
    },
    approve: () => site.edit({ approvedPlan: membership().pendingPlan!.id }),
    keepDataOf: (pod: string | null) => site.edit({ mysqlGroupReplication: { keepDataOf: pod } }),
  };
}

/** A whole group that has committed ten transactions, and that Reknit has seen once. */
export async function healthySite(members = all) {
  const site = blankSite(members);
  site.db.regroup(members);
  site.db.commit(writes("1-10"), ...members);
  for (const pod of members) site.db.at(pod).hasRecoveryUser = true;
  await site.pass();
  return site;
}

export type Site = Awaited<ReturnType<typeof healthySite>>;
