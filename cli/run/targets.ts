import { dnsLabelSchema } from "../../shared/model/names.ts";
import { loadKubeconfig, openSite } from "../api-server.ts";
import type { Target } from "./site.ts";

export interface TargetFlags {
  kubeconfig?: string;
  context?: string[];
  site?: string[];
  namespace?: string[];
}

/** A lone site must answer now. Of several, each need only be in the kubeconfig. */
export async function targetsOf(flags: TargetFlags): Promise<Target[]> {
  const { kubeconfig, namespace, context: contexts = [], site: names } = flags;
  if (names && names.length !== Math.max(contexts.length, 1))
    throw new Error("Give one --site for each --context, in the same order, or none.");
  if (contexts.length <= 1)
    return [
      {
        site: names?.[0] ?? "local",
        server: await openSite({ kubeconfig, namespace, context: contexts[0] }),
      },
    ];

  const targets = contexts.map((context, index) => {
    const site = names?.[index] ?? context;
    if (!dnsLabelSchema.safeParse(site).success)
      throw new Error(`Context "${context}" cannot be a site's name. Give one --site for each --context.`);
    return { site, server: loadKubeconfig({ kubeconfig, context }) };
  });
  if (new Set(targets.map(({ site }) => site)).size < targets.length)
    throw new Error("Two sites have the same name.");
  // They would share no lock, so both would mend the same cluster.
  if (new Set(targets.map(({ server }) => server.url)).size < targets.length)
    throw new Error("Two of the contexts have the same API server.");
  return targets;
}
