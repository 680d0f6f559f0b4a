import { valueOf } from "../../../engine-kit/answer.ts";
import { isFinished, wantedPodNames } from "../../../kubernetes/pod-state.ts";
import type { Address, RedisSnapshot, Seen } from "../snapshot.ts";
import { type Part, portOf } from "../spec.ts";

/** What a fresh pod is told to follow until someone knows better. */
export function isPlaceholder({ host }: Address): boolean {
  return ["127.0.0.1", "0.0.0.0", "localhost", "::1"].includes(host);
}

export function sameAddress(a: Address, b: Address): boolean {
  return a.host === b.host && a.port === b.port;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** The name of the pod that an address leads to. A host name or a Service outlives its pod; an IP does not. */
export type PodAt = (address: Address) => string | undefined;

export function addressBook({ seen, spec, cluster }: RedisSnapshot, part: Part): PodAt {
  const { pods, statefulSets } = seen[part];
  const hosts = new Map<string, string>();
  const addNames = (name: string, pod: string): void => {
    for (const host of [name, `${name}.${cluster.namespace}`]) hosts.set(host, pod);
  };

  for (const set of statefulSets) {
    for (const pod of wantedPodNames(set)) addNames(`${pod}.${set.spec.serviceName}`, pod);
  }
  for (const pod of pods.filter((candidate) => !isFinished(candidate))) {
    const { name } = pod.metadata;
    if (pod.status.podIP) hosts.set(pod.status.podIP, name);
    if (pod.spec.subdomain) addNames(`${pod.spec.hostname ?? name}.${pod.spec.subdomain}`, name);
  }
  const own = new Set(hosts.values());
  const viaService = new Set<string>();
  for (const { name, clusterIP, pod } of seen.podServices.filter((service) => own.has(service.pod))) {
    addNames(name, pod);
    if (clusterIP) hosts.set(clusterIP, pod);
    for (const host of [name, `${name}.${cluster.namespace}`, clusterIP ?? name]) viaService.add(host);
  }
  const identified = identifiedAddresses(seen, part);
  const announced = part === "redis" ? announcedAddresses(seen.redis.answers) : undefined;

  return (address) => {
    const host = address.host.toLowerCase().replace(/\.svc(\..*)?$/, "");
    // A Service may have a port of its own. Sentinel marks a peer that was replaced with port 0.
    const portFits = address.port === portOf(spec, part) || (viaService.has(host) && address.port > 0);
    const key = formatAddress(address);
    return (portFits ? hosts.get(host) : undefined) ?? announced?.get(key) ?? identified.get(key);
  };
}

/** An announced address that several pods share, such as that of a common Service, identifies none. */
function announcedAddresses(
  answers: RedisSnapshot["seen"]["redis"]["answers"],
): Map<string, string | undefined> {
  const pods = new Map<string, string | undefined>();
  for (const [pod, answer] of Object.entries(answers)) {
    const address = valueOf(answer)?.announces;
    if (!address || isPlaceholder(address)) continue;
    const key = formatAddress(address);
    pods.set(key, pods.has(key) ? undefined : pod);
  }
  return pods;
}

/** A server may go by any address, such as a NodePort's. A sentinel that reaches it there lists its id too. */
function identifiedAddresses({ redis, sentinel }: Seen, part: Part): Map<string, string> {
  const ids =
    part === "redis"
      ? Object.entries(redis.answers).map(([pod, answer]) => [valueOf(answer)?.runId, pod] as const)
      : Object.entries(sentinel.answers).map(([pod, answer]) => [valueOf(answer)?.id, pod] as const);
  const podById = new Map(ids);
  const groups = Object.values(sentinel.answers).flatMap((answer) => valueOf(answer)?.group ?? []);
  const contacts = groups.flatMap((group) =>
    part === "redis" ? [group.master, ...group.replicas] : group.peers,
  );
  return new Map(
    contacts.flatMap((contact) => {
      // A placeholder leads each sentinel to a different server.
      const isSure = contact.id !== undefined && contact.health === "up" && !isPlaceholder(contact);
      const pod = isSure ? podById.get(contact.id) : undefined;
      return pod === undefined ? [] : [[formatAddress(contact), pod] as const];
    }),
  );
}
