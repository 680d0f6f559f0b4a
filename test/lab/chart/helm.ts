import { join } from "node:path";
import { execa } from "execa";
import { projectFolder } from "../paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { condaPrefix } from "../tools.ts";

export const chartFolder = join(projectFolder, "infra/chart");

/** Runs real Helm. Values go in on standard input. */
export async function helm(args: string[], values?: object): Promise<string> {
  const program = join(await condaPrefix("helm", ["kubernetes-helm"]), "bin/helm");
  const input = JSON.stringify(values ?? {});
  return (await execa(program, [...args, ...(values ? ["--values=-"] : [])], { input })).stdout;
}

export interface Release {
  /** The sandbox's namespace, so that cluster-wide objects have names of their own. */
  name: string;
  /** Installs or upgrades, and gives what Helm prints. It does not wait for pods. */
  apply(values: object): Promise<string>;
  uninstall(): Promise<void>;
}

/** A release in the sandbox. By default it leaves the cluster's CRD alone, and governs only that namespace. */
export function releaseIn(lab: Sandbox, chart: string = chartFolder): Release {
  const name = lab.namespace;
  const where = [`--kubeconfig=${lab.kubeconfig}`, `--kube-context=${lab.context}`, `--namespace=${name}`];
  const confined = { crd: { install: false }, namespaces: [name] };
  return {
    name,
    apply: (values) => helm(["upgrade", "--install", name, chart, ...where], { ...confined, ...values }),
    async uninstall() {
      await helm(["uninstall", "--ignore-not-found", name, ...where]);
    },
  };
}
