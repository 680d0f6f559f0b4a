import { silent } from "../../shared/base/log.ts";
import type { Engine } from "../../shared/engine-kit/engine.ts";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import { type JournalEntry, journalEntrySchema } from "../../shared/model/journal.ts";
import { concernNameSchema } from "../../shared/model/plan.ts";
import { switchoverAnnotation } from "../../shared/model/switchover.ts";
import { acknowledgement } from "../../shared/reconcile/losses.ts";
import { type PassRequest, runPass } from "../../shared/reconcile/pass.ts";
import { kubernetesModel } from "./kubernetes.ts";

/** One StatefulCluster, shop/cache, in an in-memory site where real passes run on a virtual clock. */
export function siteModel(spec: object, engines?: Record<string, Engine>) {
  let time = Date.parse("2026-01-01T00:00:00Z");
  let passes = 0;
  let requests = 0;
  const now = () => time;
  const key = { site: "test", namespace: "shop", name: "cache" };
  const kubernetes = kubernetesModel(key.namespace, now);
  const entries: JournalEntry[] = [];
  const journal = {
    async append(entry: JournalEntry) {
      entries.push(journalEntrySchema.parse(JSON.parse(JSON.stringify(entry))));
    },
  };
  const logged: string[] = [];
  const remembered = { passwordsRead: new Map(), recentLists: new Map() };
  const log = { ...silent, error: (message: string) => void logged.push(message) };
  const edit = (change: object) =>
    kubernetes.put(statefulClusters, { metadata: { name: key.name }, spec: change });
  const status = () => kubernetes.all(statefulClusters)[0]!.status;
  edit(spec);

  return {
    key,
    kubernetes,
    engines,
    journal,
    entries,
    /** The errors that passes logged. */
    logged,
    now,
    advance: (ms: number) => void (time += ms),
    /** Merge-patches the spec. */
    edit,
    status,
    findingCodes: () => (status().findings ?? []).map(({ code }) => code),
    /** The reason of the NeedsAttention condition: a critical finding's code, or NoPersonNeeded. */
    attention: () => status().conditions?.find(({ type }) => type === "NeedsAttention")?.reason,
    /** Acknowledges every loss that stands, as a person would. */
    acknowledge: () => edit(acknowledgement(kubernetes.all(statefulClusters)[0]!)),
    /** Asks for a switchover, as the command does. */
    askForSwitchover(to?: string) {
      const request = { id: `request-${(requests += 1)}`, to, at: new Date(time).toISOString() };
      const annotations = { [switchoverAnnotation]: JSON.stringify(request) };
      kubernetes.put(statefulClusters, { metadata: { name: key.name, annotations } });
    },
    pass(request: Partial<PassRequest> = {}) {
      passes += 1;
      const defaults = {
        id: `pass-${passes}`,
        key,
        concerns: concernNameSchema.options,
        triggers: [],
        deadline: time + 30_000,
      };
      return runPass({ ...defaults, ...request }, { kubernetes, journal, log, now, engines, ...remembered });
    },
  };
}
