import { createObject } from "../../../engine-kit/actions.ts";
import { type ClusterRef, labelValueSchema } from "../../../model/names.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { type Labels, matches, type Selector } from "../../../model/selector.ts";
import type { ServicesSeen, WantedService } from "../needs.ts";
import { selectorFor } from "../selection.ts";

/** Stricter than most names: no dot, and a letter first. */
const serviceNamePattern = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Creates a missing Service, or says why it cannot be made. */
export function provide(
  wanted: WantedService,
  cluster: ClusterRef,
  groupSelector: Selector,
  seen: ServicesSeen,
): { finding: Finding; repair?: Repair } {
  const { name, purpose } = wanted;
  const missing = (code: string, more = ""): Finding => ({
    code,
    severity: "warning",
    message: `Service ${name} does not exist. It is needed so that ${purpose}.${more}`,
    target: { kind: "Service", name },
  });

  if (!serviceNamePattern.test(name)) {
    const source = wanted.statefulSets
      ? "the StatefulSet another serviceName"
      : "the StatefulCluster another name";
    const more = ` Reknit cannot create it: a Service's name has at most 63 letters, digits and dashes, and starts with a letter. Give ${source}.`;
    return { finding: missing("ServiceNameInvalid", more) };
  }

  const selector = selectorFor(wanted, groupSelector, seen.group);
  // Other pods do no harm behind a governing Service: they get no name from it.
  const outsiders = wanted.statefulSets ? [] : seen.outsiders;
  const outsider = outsiders.find(({ labels }) => matches({ matchLabels: selector }, labels));
  if (Object.keys(selector).length === 0 || outsider) {
    const evidence = outsider ? `would also select ${outsider.name}` : "are none";
    const more = ` Reknit cannot create it: a Service selects only by equal labels, and those that all members share ${evidence}. Give the members a label of their own, and put it in matchLabels.`;
    return { finding: missing("ServiceSelectorImpossible", more) };
  }

  const create = createObject(
    "Service",
    manifest(wanted, selector, cluster),
    `It is needed so that ${purpose}.`,
  );
  return { finding: missing("ServiceMissing"), repair: { id: `create-service/${name}`, actions: [create] } };
}

/** It has no owner, so that deleting the StatefulCluster takes nothing away from clients. */
function manifest(
  { name, headless, publishNotReadyAddresses, ports, narrowedTo }: WantedService,
  selector: Labels,
  cluster: ClusterRef,
): Parameters<typeof createObject>[1] {
  const madeFor = { "reknit.dev/cluster": cluster.name };
  const fitsInLabel = labelValueSchema.safeParse(cluster.name).success;
  const labels = { "app.kubernetes.io/managed-by": "reknit", ...(fitsInLabel && madeFor) };
  const metadata = { name, labels, annotations: madeFor };
  return {
    metadata,
    spec: {
      ...(headless && { clusterIP: "None" }),
      publishNotReadyAddresses,
      selector: { ...selector, ...narrowedTo },
      ports,
    },
  };
}
