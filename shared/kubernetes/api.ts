import type { Duplex } from "node:stream";
import type { Selector } from "../model/selector.ts";
import type { Resource } from "./resources.ts";

export interface ObjectRef {
  /** Left out for nodes. */
  namespace?: string;
  name: string;
}

export interface ListQuery {
  /** Left out for nodes, or to list every namespace. */
  namespace?: string;
  selector?: Selector;
  /** Exact values, by path, such as `{ "involvedObject.kind": "Pod" }`. */
  fields?: Record<string, string>;
}

export interface DeleteOptions {
  uid: string;
  resourceVersion: string;
  propagation?: "Orphan" | "Background";
}

/** All that a pass asks of a site. A refusal rejects with a KubernetesError. */
export interface Kubernetes {
  get<Item>(resource: Resource<Item>, ref: ObjectRef): Promise<Item | undefined>;
  list<Item>(resource: Resource<Item>, query: ListQuery): Promise<Item[]>;
  create(resource: Resource, namespace: string, object: object): Promise<void>;
  /** A JSON merge patch. A UID or resourceVersion in its metadata is a precondition. */
  patch<Item>(resource: Resource<Item>, ref: ObjectRef, patch: object): Promise<Item>;
  replaceStatus<Item>(
    resource: Resource<Item>,
    ref: ObjectRef & { resourceVersion: string },
    status: object,
  ): Promise<Item>;
  delete(resource: Resource, ref: ObjectRef, options: DeleteOptions): Promise<void>;
  /** A socket to a pod's port. It can be written at once; a failure to connect is its `error` event. */
  connect(pod: Required<ObjectRef>, port: number): Duplex;
}
