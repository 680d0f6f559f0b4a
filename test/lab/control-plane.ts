import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installCrd, kubectl } from "./cluster.ts";
import { clusterIn, restartApiServerIn, untilApiServerReady } from "./machine/api-server.ts";
import { apiServer, etcd } from "./machine/daemons.ts";
import { bootMachine, haltMachine, startDaemons } from "./machine/machine.ts";
import { assertLabCanStart } from "./support.ts";
import { installTools } from "./tools.ts";

export interface ControlPlane {
  kubeconfig: string;
  context: string;
  kubectl: (...args: string[]) => Promise<string>;
  /** Kills the API server, runs `whileDown`, and starts it again on the same port with the same data. */
  restart: (whileDown?: () => Promise<unknown>) => Promise<void>;
  stop: () => Promise<void>;
}

// No controller makes service accounts here, or lifts the finalizer that protects a claim.
const withoutControllers = "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection";

/** etcd and an API server with the CRD, apart from the lab. No pod runs there. It ends with this process at the latest. */
export async function startControlPlane(): Promise<ControlPlane> {
  assertLabCanStart();
  await installTools();
  const folder = await mkdtemp(join(tmpdir(), "reknit-control-plane-"));
  const cluster = clusterIn(folder);
  try {
    await bootMachine(folder, { prepare: [], outliveParent: false });
    await startDaemons(folder, [etcd, { ...apiServer, command: [...apiServer.command, withoutControllers] }]);
    await untilApiServerReady(folder);
    await installCrd(cluster);
  } catch (error) {
    await haltMachine(folder);
    throw error;
  }
  return {
    ...cluster,
    kubectl: (...args) => kubectl(cluster, args),
    restart: (whileDown) => restartApiServerIn(folder, whileDown),
    stop: () => haltMachine(folder),
  };
}
