import { matches, type Selector } from "../../model/selector.ts";
import { app, selectorBy, type Server, serversIn } from "./clues.ts";
import type { Layout, Candidate } from "./layout.ts";
import type { PodShape } from "./pod-shape.ts";

/** Labels that name a database and stay the same through an upgrade, the most specific first. */
const namingLabels = [app.instance, "app", app.name];

/** StatefulSets that no operator or chart is known for, recognised by the ports that one container declares. */
export function plainStatefulSets<Input>(
  ports: number[],
  specOf: (found: { selector: Selector; server?: Server }, candidate: Candidate) => Input | Promise<Input>,
): Layout<Input> {
  const serverOf = (pod: PodShape): Server | undefined =>
    serversIn([pod]).find((server) =>
      ports.every((port) => server.ports.some(({ containerPort }) => containerPort === port)),
    );

  return {
    name: "plain StatefulSets",
    clusterOf(pod) {
      if (!pod.statefulSet || !serverOf(pod)) return undefined;
      return namingLabels.map((key) => pod.labels[key]).find(Boolean) ?? pod.statefulSet;
    },
    async describe(candidate) {
      const { pods, neighbours, note } = candidate;
      const selector = selectorBy(pods[0], ...namingLabels, app.component, "component");
      const sets = new Set(pods.map(({ statefulSet }) => statefulSet));
      const isExact = neighbours.every((pod) => matches(selector, pod.labels) === sets.has(pod.statefulSet));
      if (Object.keys(selector.matchLabels ?? {}).length === 0 || !isExact)
        return { unsupported: "no usual label sets its pods apart, so write its StatefulCluster by hand." };

      note(
        sets.size > 1
          ? `Check the credentials, and that StatefulSets ${[...sets].join(", ")} are one cluster.`
          : "Check the credentials: plain manifests may not show them.",
      );
      return { engine: await specOf({ selector, server: serverOf(pods[0]) }, candidate) };
    },
  };
}
