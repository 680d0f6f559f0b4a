import { setMaxListeners } from "node:events";
import { addAbortSignal } from "node:stream";
import { KubernetesError } from "../../base/errors.ts";
import type { Site } from "../../fleet/sites/site.ts";
import type { Kubernetes } from "../../kubernetes/api.ts";

/** A client that is cut off, database connections included, the moment that the term or the pass ends. */
export function clientForTerm(site: Site, term: AbortSignal, pass: AbortSignal): Kubernetes {
  // AbortSignal.any would leave a trace of every pass on a signal that lives for months.
  const either = new AbortController();
  setMaxListeners(0, either.signal);
  const abort = (): void => {
    term.removeEventListener("abort", abort);
    either.abort();
  };
  term.addEventListener("abort", abort);
  pass.addEventListener("abort", abort);
  const kubernetes = site.connect(either.signal);
  return {
    ...kubernetes,
    connect: (pod, port) => addAbortSignal(either.signal, kubernetes.connect(pod, port)),
  };
}

/**
 * A client on which a pass fails with this message, and so is reported as any failed pass is. It first reads the
 * cluster, so that one that is gone, or a site that is down, is still seen for what it is.
 */
export function refusingClient(kubernetes: Kubernetes, message: string): Kubernetes {
  function refuse(): never {
    // A 403 says that the site itself is not down.
    throw new KubernetesError(403, message);
  }
  const reject = async (): Promise<never> => refuse();
  return {
    get: async (resource, ref) =>
      (await kubernetes.get(resource, ref)) === undefined ? undefined : refuse(),
    list: (resource, query) => kubernetes.list(resource, query),
    create: reject,
    patch: reject,
    replaceStatus: reject,
    delete: reject,
    connect: refuse,
  };
}
