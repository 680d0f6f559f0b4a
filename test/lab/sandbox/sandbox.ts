import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";
import { kubernetesClient } from "../../../shared/kubernetes/client.ts";
import { serverFromKubeconfig } from "../../../shared/kubernetes/kubeconfig.ts";
import { type Cluster, kubectl } from "../cluster.ts";
import type { Image } from "../images/image.ts";
import { imageFor } from "../images/import.ts";
import { type Waiting, waiting } from "../until.ts";
import { type PodAccess, podAccess } from "./pods.ts";
import { type PortAccess, portAccess } from "./ports.ts";

/** A namespace of one's own, and everything that a test or the demo does in it. */
export interface Sandbox extends Waiting, PodAccess, PortAccess {
  namespace: string;
  /** A kubeconfig file with one context, which is current and has this namespace as its default. */
  kubeconfig: string;
  context: string;
  /** The same, loaded, for any client of @kubernetes/client-node. */
  config: KubeConfig;
  /** Reknit's own client. */
  kubernetes: Kubernetes;
  kubectl: (...args: string[]) => Promise<string>;
  /** Takes YAML text, an object or a list of objects. */
  apply: (manifests: string | object | object[]) => Promise<void>;
  /** Makes the image available, and gives what to write in a pod's `image`. */
  image: (image: Image) => Promise<string>;
  /** Runs a command and gives its output. A string goes to `sh -c`; a list is run as it is. */
  exec: (pod: string, command: string | string[], container?: string) => Promise<string>;
  remove: () => Promise<void>;
}

/** Creates the namespace `<name>-<random>`. */
export async function createSandbox(cluster: Cluster, name: string): Promise<Sandbox> {
  const namespace = `${name}-${randomBytes(3).toString("hex")}`;
  const config = await configOf(cluster, namespace);
  const core = config.makeApiClient(CoreV1Api);
  await core.createNamespace({ body: { metadata: { name: namespace } } });

  const folder = await mkdtemp(join(tmpdir(), `reknit-${namespace}-`));
  const own = { kubeconfig: join(folder, "kubeconfig"), context: cluster.context };
  await writeFile(own.kubeconfig, config.exportConfig(), { mode: 0o600 });

  const run = (...args: string[]): Promise<string> => kubectl(own, args);
  const waits = waiting(() => describeNamespace(run));
  const kubernetes = kubernetesClient(serverFromKubeconfig(own));
  const ports = portAccess(kubernetes, namespace);
  await waits.until("pods are admitted", () =>
    core.readNamespacedServiceAccount({ namespace, name: "default" }),
  );

  return {
    namespace,
    config,
    kubernetes,
    ...own,
    ...waits,
    ...ports,
    ...podAccess(core, namespace, waits),
    kubectl: run,
    image: (image) => imageFor(cluster, image),
    async apply(manifests) {
      // A client-side apply copies the object into an annotation, which is too small for a bundled program.
      await kubectl(own, ["apply", "--server-side", "--force-conflicts", "--filename=-"], asText(manifests));
    },
    exec(pod, command, container) {
      const argv = typeof command === "string" ? ["sh", "-c", command] : command;
      return run("exec", pod, ...(container ? [`--container=${container}`] : []), "--", ...argv);
    },
    async remove() {
      await ports.closePorts();
      // Kubernetes empties it in the background, and the next sandbox has another name.
      await core.deleteNamespace({ name: namespace });
      await rm(folder, { recursive: true });
    },
  };
}

async function configOf(cluster: Cluster, namespace: string): Promise<KubeConfig> {
  const config = new KubeConfig();
  config.loadFromString(await kubectl(cluster, ["config", "view", "--minify", "--flatten"]));
  config.contexts = config.contexts.map((context) => ({ ...context, namespace }));
  config.setCurrentContext(cluster.context);
  return config;
}

function asText(manifests: string | object): string {
  if (typeof manifests === "string") return manifests;
  return JSON.stringify({ apiVersion: "v1", kind: "List", items: [manifests].flat() });
}

async function describeNamespace(run: Sandbox["kubectl"]): Promise<string> {
  const [pods, events] = await Promise.all([run("get", "pods", "--output=wide"), run("events")]);
  return `\nPods:\n${pods}\n\nLatest events:\n${events.split("\n").slice(-40).join("\n")}`;
}
