import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { installCrd, kubectl, labCluster } from "./cluster.ts";
import { exclusively } from "./exclusively.ts";
import { pauseImage } from "./images/catalog.ts";
import { importImage } from "./images/import.ts";
import { clusterIn, untilApiServerReady } from "./machine/api-server.ts";
import { createCgroups, removeCgroups } from "./machine/cgroups.ts";
import * as daemons from "./machine/daemons.ts";
import { bootMachine, haltMachine, initPid, startDaemons, waitingOn } from "./machine/machine.ts";
import { deleteAbandonedNodes } from "./nodes/slot.ts";
import { cacheFolder, labKubeconfig, labSource, stateFolder } from "./paths.ts";
import { assertLabCanStart } from "./support.ts";
import { installTools } from "./tools.ts";

type Progress = (step: string) => void;

/** Starts whatever is not running yet, and applies the CRD. `started` is false if the lab was already there. */
export async function labUp(progress: Progress): Promise<{ started: boolean }> {
  assertLabCanStart();
  return exclusively("lab", async () => {
    progress("Installing Kubernetes and containerd, unless they are cached");
    await installTools();

    const started = !isLabUp();
    if (started) await boot();
    await publishKubeconfig();

    progress("Waiting for the API server");
    await startDaemons(stateFolder, [daemons.etcd, daemons.containerd, daemons.apiServer]);
    await Promise.all([untilApiServerReady(stateFolder), importImage(pauseImage)]);

    progress("Waiting for the node");
    await startNode();
    await deleteAbandonedNodes();

    progress("Installing the storage class and the StatefulCluster CRD");
    await kubectl(labCluster, ["apply", "--server-side", `--filename=${labSource("storage-class.yaml")}`]);
    await installCrd(labCluster);
    return { started };
  });
}

export function isLabUp() {
  return initPid(stateFolder) !== undefined;
}

/** Removes everything but the tool cache, and that too with `purge`. */
export async function labDown({ purge = false } = {}): Promise<void> {
  await exclusively("lab", async () => {
    await sweep();
    await rm(dirname(labKubeconfig), { recursive: true, force: true });
    if (purge) await rm(cacheFolder, { recursive: true, force: true });
  });
}

async function sweep(): Promise<void> {
  await haltMachine(stateFolder);
  await removeCgroups();
}

async function boot(): Promise<void> {
  // A lab that died has left its files and cgroups.
  await sweep();
  const prepare = [["node.sh", "lab", `${daemons.NODE_IP}/20`], ["router.sh"]];
  await bootMachine(stateFolder, { prepare, outliveParent: true }, await createCgroups());
}

async function publishKubeconfig(): Promise<void> {
  // Tests may be reading it.
  const draft = `${labKubeconfig}.draft`;
  await mkdir(dirname(labKubeconfig), { recursive: true });
  await writeFile(draft, await readFile(clusterIn(stateFolder).kubeconfig), { mode: 0o600 });
  await rename(draft, labKubeconfig);
}

async function startNode(): Promise<void> {
  const { until } = waitingOn(stateFolder);
  await startDaemons(stateFolder, [
    daemons.controllerManager,
    daemons.scheduler,
    daemons.kubelet(),
    daemons.coreDns,
    daemons.registry,
  ]);
  await until("the node is ready", () => kubectl(labCluster, ["wait", "node/lab", "--for=condition=Ready"]));
  await startDaemons(stateFolder, [daemons.kubeProxy]);
  await until("pods are admitted", () => kubectl(labCluster, ["get", "serviceaccount/default"]));
}
