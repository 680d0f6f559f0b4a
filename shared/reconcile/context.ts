import type { Duplex } from "node:stream";
import type { Context } from "../engine-kit/concern.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import type { ClusterRef } from "../model/names.ts";
import { type LoginRecorder, loginRecorder } from "./log-in.ts";
import { type PasswordsRead, secretReader } from "./secrets.ts";
import { withSharedLists } from "./shared-lists.ts";

export interface Access extends Omit<Context, "spec" | "memory">, Pick<LoginRecorder, "logins"> {
  close(): void;
}

/** Opens the way to one cluster's pods and Secrets, for one pass. */
export function openAccess(
  kubernetes: Kubernetes,
  cluster: ClusterRef,
  passwordsRead: PasswordsRead = new Map(),
): Access {
  const sockets: Duplex[] = [];
  const kept = new Map<string, Promise<unknown>>();
  let closed = false;

  function keep<Kept>(key: string, open: () => Promise<Kept>): Promise<Kept> {
    if (!kept.has(key)) {
      const opening = open();
      kept.set(key, opening);
      opening.catch(() => kept.delete(key));
    }
    return kept.get(key) as Promise<Kept>;
  }

  function connect(pod: string, port: number): Duplex {
    // Work that outlived its timeout must not reach a database after the lock is gone.
    if (closed) throw new Error("The pass has ended.");
    const socket = kubernetes.connect({ namespace: cluster.namespace, name: pod }, port);
    // A driver that has given up no longer listens, and an unheard error would end the process.
    sockets.push(socket.on("error", () => undefined));
    return socket;
  }

  function close(): void {
    closed = true;
    for (const socket of sockets) socket.destroy();
  }

  const secrets = secretReader(kubernetes, cluster, keep, passwordsRead);
  return {
    cluster,
    kubernetes: withSharedLists(kubernetes),
    connect,
    keep,
    close,
    ...secrets,
    ...loginRecorder(secrets),
  };
}
