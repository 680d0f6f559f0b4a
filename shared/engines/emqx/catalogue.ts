import { type Actions, criticalIfItLasts, defineFindings, warning } from "../../engine-kit/catalogue.ts";

export const finding = defineFindings({
  NoCoreRunning: criticalIfItLasts(
    "None of the selected core nodes is running.",
    "Check the pods, and spec.emqx.nodes.selector.",
  ),
  ClusterSplit: criticalIfItLasts(
    "The running cores do not list the same running cores, so they are not one cluster.",
    "If this lasts, check cluster discovery, the cookie, the licence and the network.",
  ),
  CoreNotAsked: warning(
    "EMQX lists a running core that is in none of the selected pods, so Reknit removes no node.",
    "Unless a pod is shutting down, widen spec.emqx.nodes.selector to every revision.",
  ),
  StaleMember: warning(
    "EMQX still lists a stopped node whose pod was replaced and will not return.",
    "Nothing in heal mode. In approve mode, approve the plan.",
  ),
  NodeStopped: warning(
    "EMQX lists a stopped node that may return, so Reknit leaves it in the cluster.",
    "If this lasts, read its pod's logs. If it will not return, run emqx ctl cluster force-leave.",
  ),
  OnlyCopyOfData: warning(
    "A replaced StatefulSet was never seen in one cluster with its successor, so its claims may hold the only copy of the data.",
    "Recover what you need. Then delete the claims and the StatefulSet by hand.",
  ),
});

export const actions: Actions = {
  "force-leave": {
    meaning: "Calls force_leave in EMQX's API, so that the cluster forgets a stopped node.",
    summary: ({ target }) => `remove the stopped node ${target.name} from the cluster`,
  },
};
