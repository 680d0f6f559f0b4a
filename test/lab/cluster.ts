import { execa } from "execa";
import { labKubeconfig } from "./paths.ts";
import { kubernetesProgram } from "./tools.ts";

export const LAB_CONTEXT = "reknit-lab";

/** A cluster is always named: nothing here falls back on a kubeconfig's current context. */
export interface Cluster {
  /** Undefined means the user's own kubeconfig files. */
  kubeconfig: string | undefined;
  context: string;
}

export const labCluster: Cluster = { kubeconfig: labKubeconfig, context: LAB_CONTEXT };

/** The user's cluster of that context, or the lab if no context is given. */
export function clusterNamed(context: string | undefined): Cluster {
  return context === undefined ? labCluster : { kubeconfig: undefined, context };
}

export function isLab(cluster: Cluster): boolean {
  return cluster.context === LAB_CONTEXT;
}

export async function kubectlFor(cluster: Cluster): Promise<string> {
  return isLab(cluster) ? kubernetesProgram("kubectl") : "kubectl";
}

export async function kubectl(cluster: Cluster, args: string[], input = ""): Promise<string> {
  // With an empty name, kubectl would use the current context.
  if (cluster.context === "") throw new Error("The name of the context is empty.");
  const program = await kubectlFor(cluster);
  const files = cluster.kubeconfig
    ? [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${cluster.kubeconfig}.cache`]
    : [];
  const { stdout } = await execa(program, [...files, `--context=${cluster.context}`, ...args], { input });
  return stdout;
}

export async function installCrd(cluster: Cluster): Promise<void> {
  const { statefulClusterCrd } = await import("../../shared/engines/crd.ts");
  const crd = JSON.stringify(statefulClusterCrd());
  await kubectl(cluster, ["apply", "--server-side", "--force-conflicts", "--filename=-"], crd);
  // kubectl fails, and does not wait, while the conditions are still null. The first comes with the names.
  for (const state of ["jsonpath={.status.acceptedNames.kind}=StatefulCluster", "condition=Established"])
    await kubectl(cluster, ["wait", `--for=${state}`, "--timeout=120s", "--filename=-"], crd);
}
