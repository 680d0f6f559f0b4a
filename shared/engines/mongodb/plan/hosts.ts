import { withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import type { MongodbSnapshot } from "../snapshot.ts";
import { defaultPort } from "../spec.ts";

// The configuration knows members by host names, and Kubernetes by pod names. This file goes from one to the other.

interface Host {
  /** In a pod's own name, these are the pod, its Service, its namespace, "svc" and the cluster's domain. */
  labels: string[];
  port: number;
}

function parse(host: string): Host {
  const [, name = host, port = defaultPort] = /^(.*):(\d+)$/.exec(host) ?? [];
  return { labels: name.toLowerCase().split("."), port: Number(port) };
}

export function firstLabelOf(host: string): string {
  return parse(host).labels[0] ?? "";
}

function isIpAddress(host: string): boolean {
  return /^(\d+\.\d+\.\d+\.\d+|\[.*\])(:\d+)?$/.test(host);
}

/** A pod keeps the Service that it was made with. One that does not exist will get its StatefulSet's. */
function serviceOf(pod: string, { seen: { group } }: MongodbSnapshot): string | undefined {
  const existing = group.pods.find(({ metadata }) => metadata.name === pod);
  const maker = group.statefulSets.find(({ metadata }) => metadata.name === withoutOrdinal(pod));
  return existing?.spec.subdomain ?? (maker?.spec.serviceName || undefined);
}

/** Whether only a pod of this namespace can ever have had this name. */
export function isLocalName(host: string, { cluster }: MongodbSnapshot): boolean {
  const [, service, namespace = cluster.namespace, svc = "svc"] = parse(host).labels;
  // A name such as db-0 or db-0.shop.svc is a Service's, which may lead anywhere.
  if (isIpAddress(host) || service === undefined || service === cluster.namespace) return false;
  return namespace === cluster.namespace && svc === "svc";
}

/** Whether this is a DNS name that Kubernetes gives to the pod now. */
export function isNameOf(pod: string, host: string, snapshot: MongodbSnapshot): boolean {
  const { members, clusterDomain } = snapshot.spec;
  const { labels, port } = parse(host);
  const [name, service, namespace = snapshot.cluster.namespace, svc = "svc", ...domain] = labels;
  return (
    [name, service, namespace, svc, port].join() ===
      [
        pod,
        serviceOf(pod, snapshot) ?? "?",
        snapshot.cluster.namespace,
        "svc",
        members.port ?? defaultPort,
      ].join() &&
    (domain.length === 0 || clusterDomain === undefined || domain.join(".") === clusterDomain)
  );
}

/** The pod's name, as long or short as `like` is, since certificates may list only that form. Undefined if it has no Service. */
export function hostOf(pod: string, snapshot: MongodbSnapshot, like?: string): string | undefined {
  const { members, clusterDomain } = snapshot.spec;
  const service = serviceOf(pod, snapshot);
  const model = like && !clusterDomain && isLocalName(like, snapshot) ? parse(like).labels : [];
  const rest =
    model.length > 1 ? model.slice(2) : [snapshot.cluster.namespace, "svc", clusterDomain ?? "cluster.local"];
  return service && `${[pod, service, ...rest].join(".")}:${members.port ?? defaultPort}`;
}
