import type { Duplex } from "node:stream";
import type { Context } from "../engine-kit/concern.ts";
import type { Endpoint, Open } from "../engine-kit/reusable.ts";
import type { Kubernetes, ListQuery } from "../kubernetes/api.ts";
import type { Pod } from "../kubernetes/objects.ts";
import { pods, type Resource } from "../kubernetes/resources.ts";
import type { ClusterRef } from "../model/names.ts";
import { type LoginRecorder, loginRecorder } from "./log-in.ts";
import { type PasswordsRead, secretReader } from "./secrets.ts";
import { withSharedLists } from "./shared-lists.ts";

export interface Access extends Omit<Context, "spec" | "memory">, Pick<LoginRecorder, "logins"> {
  close(): void;
}

/** The connections that one cluster has kept from its last pass. */
export interface Loan {
  /** Undefined if no connection to such a pod is kept. */
  borrow<Client extends object>(
    pod: Pod,
    endpoint: Endpoint,
    open: Open<Client>,
  ): Promise<Client> | undefined;
  /** From now on, nothing that was borrowed can be used. */
  end: () => void;
}

/** Opens the way to one cluster's pods and Secrets, for one pass. */
export function openAccess(
  kubernetes: Kubernetes,
  cluster: ClusterRef,
  passwordsRead: PasswordsRead = new Map(),
  loan?: Loan,
): Access {
  const sockets: Duplex[] = [];
  const kept = new Map<string, Promise<unknown>>();
  const podsRead = new Map<string, Pod>();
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

  async function list<Item>(resource: Resource<Item>, query: ListQuery): Promise<Item[]> {
    const items = await kubernetes.list(resource, query);
    if ((resource as Resource) === pods && query.namespace === cluster.namespace)
      for (const pod of items as Pod[]) podsRead.set(pod.metadata.name, pod);
    return items;
  }

  /** Only what this pass has read of a pod can show that a kept connection still leads to it. */
  const borrow: Context["borrow"] = (endpoint, open) => {
    const pod = podsRead.get(endpoint.pod);
    return pod && loan?.borrow(pod, endpoint, open);
  };

  function close(): void {
    closed = true;
    loan?.end();
    for (const socket of sockets) socket.destroy();
  }

  const secrets = secretReader(kubernetes, cluster, keep, passwordsRead);
  return {
    cluster,
    kubernetes: withSharedLists(loan ? { ...kubernetes, list } : kubernetes),
    connect,
    borrow,
    keep,
    close,
    ...secrets,
    ...loginRecorder(secrets),
  };
}
