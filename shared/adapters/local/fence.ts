import { setMaxListeners } from "node:events";
import { addAbortSignal } from "node:stream";
import { KubernetesError } from "../../base/errors.ts";
import type { Site } from "../../fleet/sites/site.ts";
import type { Kubernetes } from "../../kubernetes/api.ts";

/** A client that is cut off, with its database connections, as soon as the Lease's term or the pass ends. */
export function clientForTerm(site: Site, term: AbortSignal, pass: AbortSignal): Kubernetes {
  // AbortSignal.any would leak a little memory for each pass, since a term's signal lives for months.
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

/** For connections that outlive a pass. They are cut off as soon as the Lease's term ends. */
export function socketsForTerm(site: Site, term: AbortSignal): Pick<Kubernetes, "connect"> {
  setMaxListeners(0, term);
  const kubernetes = site.connect(term);
  return { connect: (pod, port) => addAbortSignal(term, kubernetes.connect(pod, port)) };
}

/**
 * A client that makes a pass fail with this message, so that it is reported like any failed pass. It still reads the
 * cluster first, so that a deleted cluster or a site that is down is reported as such.
 */
export function refusingClient(kubernetes: Kubernetes, message: string): Kubernetes {
  function refuse(): never {
    // A 403 does not count as an outage of the whole site.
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
