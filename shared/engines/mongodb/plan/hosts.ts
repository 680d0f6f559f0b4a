import { valueOf } from "../../../engine-kit/answer.ts";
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

/** Another Kubernetes cluster can have the same pod, Service and namespace, so only the domain tells its members from ours. */
function domainOf({ spec, seen }: MongodbSnapshot): string {
  const servers = Object.values(seen.servers).flatMap((answer) => valueOf(answer) ?? []);
  const own = servers.flatMap(({ me }) => me ?? []);
  const listed = servers.flatMap(({ config }) => config?.members.map(({ host }) => host) ?? []);
  const domains = (own.length > 0 ? own : listed)
    .map((host) => parse(host).labels)
    .flatMap(([, , , svc, ...domain]) => (svc === "svc" && domain.length > 0 ? domain.join(".") : []));
  const [domain, another] = new Set(domains);
  return spec.clusterDomain ?? (another ? undefined : domain) ?? "cluster.local";
}

/** Whether only a pod of this namespace can ever have had this name. */
export function isLocalName(host: string, snapshot: MongodbSnapshot): boolean {
  const ours = snapshot.cluster.namespace;
  const [, service, namespace = ours, svc = "svc", ...domain] = parse(host).labels;
  // A name such as db-0 is a Service's, which may lead anywhere. So is db-0.shop.svc, whose third label is no namespace.
  if (isIpAddress(host) || service === undefined) return false;
  return (
    namespace === ours && svc === "svc" && (domain.length === 0 || domain.join(".") === domainOf(snapshot))
  );
}

/** Whether this is a DNS name that Kubernetes gives to the pod now. */
export function isNameOf(pod: string, host: string, snapshot: MongodbSnapshot): boolean {
  const { labels, port } = parse(host);
  const isOwn = labels[0] === pod && labels[1] === serviceOf(pod, snapshot);
  return isOwn && port === (snapshot.spec.members.port ?? defaultPort) && isLocalName(host, snapshot);
}

/** The pod's name, as long or short as `like` is, since certificates may list only that form. Undefined if it has no Service. */
export function hostOf(pod: string, snapshot: MongodbSnapshot, like?: string): string | undefined {
  const service = serviceOf(pod, snapshot);
  const inFull = [snapshot.cluster.namespace, "svc", domainOf(snapshot)];
  const rest = like && isLocalName(like, snapshot) ? parse(like).labels.slice(2) : inFull;
  return service && `${[pod, service, ...rest].join(".")}:${snapshot.spec.members.port ?? defaultPort}`;
}
