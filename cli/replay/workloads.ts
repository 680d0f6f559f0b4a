import * as z from "zod";
import type { Engine, WatchedPods } from "../../shared/engine-kit/engine.ts";
import { rolesOf } from "../../shared/engines/all.ts";
import { Classifier, type Hint } from "../../shared/forwarder/classifier/classifier.ts";
import { type Metadata, metadataSchema } from "../../shared/kubernetes/objects.ts";

const label = "reknit.dev/workload";
const objectSchema = z.looseObject({
  kind: z.string(),
  metadata: metadataSchema,
  spec: z.looseObject({}).optional(),
});

/** The classifier asks an engine only which pods it watches. */
const workload = {
  spec: z.unknown(),
  pods: (watched: WatchedPods) => [watched],
} as unknown as Engine;

/** For a stream with no StatefulCluster: each StatefulSet or Deployment stands in for a cluster of its own. */
export function workloadClassifier(): (type: unknown, object: unknown) => Hint[] {
  const classifier = new Classifier({ workload });
  return (type, given) => {
    const object = objectSchema.parse(given);
    const { kind, metadata } = object;
    const name = kind === "Pod" ? workloadOf(metadata) : metadata.name;
    const { namespace = "" } = metadata;
    const labels = { [label]: name };

    if (!classifier.has({ namespace, name })) {
      const words = [name, ...Object.values(metadata.labels)];
      const isMonitor = rolesOf("monitors").some((role) => words.some((word) => word.includes(role)));
      const spec = {
        workload: { role: isMonitor ? "monitor" : "member", selector: { matchLabels: labels } },
      };
      classifier.classify({
        type: "ADDED",
        object: { kind: "StatefulCluster", metadata: { namespace, name }, spec },
      });
    }
    const marked =
      kind === "Pod"
        ? { ...object, metadata: { ...metadata, labels: { ...metadata.labels, ...labels } } }
        : { ...object, spec: { ...object.spec, template: { metadata: { labels } } } };
    return classifier.classify({ type, object: marked });
  };
}

/** A ReplicaSet is named after its Deployment, with the template's hash. */
function workloadOf({ name, labels, ownerReferences: [owner] }: Metadata): string {
  const hash = `-${labels["pod-template-hash"]}`;
  return owner?.name.endsWith(hash) ? owner.name.slice(0, -hash.length) : (owner?.name ?? name);
}
