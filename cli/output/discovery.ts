import type { Discovered } from "../../shared/inspect/discover/discover.ts";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import { paint, type Screen } from "./screen.ts";
import { structured, type StructuredFormat } from "./structured.ts";

/** What `kubectl apply -f -` takes. YAML carries the notes as comments. */
export function manifests(screen: Screen, format: StructuredFormat, clusters: Discovered[]): string {
  if (format === "json")
    return structured(format, { apiVersion: "v1", kind: "List", items: clusters.map(manifestOf) });
  const documents = clusters.map((cluster) => {
    const comments = [`Layout: ${cluster.layout}`, ...cluster.notes].map(
      (text) => `${paint(screen, { text: `# ${text}`, style: "dim" })}\n`,
    );
    return comments.join("") + structured(format, manifestOf(cluster));
  });
  return documents.join("---\n");
}

function manifestOf({ namespace, name, spec }: Discovered): object {
  const { apiVersion, kind } = statefulClusters;
  return { apiVersion, kind, metadata: { name, namespace }, spec };
}
