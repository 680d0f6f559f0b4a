import { listNames } from "../../../base/list-names.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import { isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import { describeId, fateOf } from "./fate.ts";
import { forget, meet } from "./steps.ts";
import { namesOf, type Server, type View } from "./view.ts";

// Keeps the servers' lists of each other true. They know each other by IP address, and a new pod has a new one.

/** `apart` are servers that would lose data if they found the others now. */
export function introduce(view: View, apart: Server[]): PlanPart {
  const members = view.members.filter((server) => !isTerminating(server.pod) && !apart.includes(server));
  const dialled = new Set(members.map(({ pod }) => pod.status.podIP));
  const lists = members.map((server) => {
    const beliefs = new Map(server.peers.map((peer) => [peer.id, peer]));
    const others = members.filter((peer) => peer !== server);
    const hasLost = (peer: Server): boolean => {
      const { ip, failing } = beliefs.get(peer.id) ?? {};
      if (ip === peer.pod.status.podIP) return false;
      // A server may announce another address than its pod's, such as a load balancer's. That is right while it works.
      return ip !== peer.self.ip || failing === true || !server.hasHeard || !peer.hasHeard || dialled.has(ip);
    };
    const lost = others.filter(hasLost);
    // A server gives clients the address in its nodes.conf, until a MEET shows it the new one.
    const stale = others.filter(
      ({ id, pod, self }) =>
        beliefs.get(id)?.ip === pod.status.podIP && ![pod.status.podIP, ""].includes(self.ip),
    );
    return {
      server,
      lost,
      stale,
      isCut: lost.length > 0 || others.some(({ id }) => beliefs.get(id)?.failing),
    };
  });
  const cut = lists.filter(({ isCut }) => isCut).map(({ server }) => server);
  const staleServers = new Set(lists.flatMap(({ stale }) => stale));

  // With introductions from one server alone, a replica can go on dialling its master's old address.
  const repairs = lists.flatMap(({ server, lost, stale }): Repair[] => {
    const unmet = members.filter(
      (peer) =>
        (lost.includes(peer) || stale.includes(peer)) &&
        !server.meeting.includes(peer.pod.status.podIP ?? ""),
    );
    const actions = [meet(server, unmet, "It does not have their present addresses.", view)];
    return unmet.length > 0 ? [{ id: `meet/${server.name}`, actions }] : [];
  });
  const message = `${listNames(namesOf(cut))} cannot reach every other server that runs.`;
  const outOfTouch = cut.length > 0 ? [finding("OutOfTouch", message)] : [];
  return { findings: [...outOfTouch, ...[...staleServers].map(ownAddressStale)], repairs };
}

function ownAddressStale({ name, self }: Server): Finding {
  const message = `${name} still gives clients ${self.ip} as its own address.`;
  // No client writes to a replica.
  const neverPages = self.follows !== undefined && { criticalAfterMs: undefined };
  return finding("OwnAddressStale", message, { ...aboutPod(name), ...neverPages });
}

/** `mayForget` is false while a dead id may still show that a blank pod was a member. */
export function forgetDeadIds(view: View, mayForget: boolean): PlanPart {
  const { members, shards, missing } = view;
  // Redis drops an open slot together with its peer, and refuses to forget a server's own master.
  const inUse = new Set([
    ...shards.map(({ id }) => id),
    ...members.flatMap(({ self, openSlots }) => [self.follows, ...openSlots.map(({ peer }) => peer)]),
  ]);
  const parts = [...missing].map(([id, beliefs]): PlanPart => {
    const fate = fateOf(id, view);
    if (
      fate === "unknown" &&
      view.absent.length === 0 &&
      !(id in view.memory.servers) &&
      beliefs.every(({ failing }) => !failing)
    ) {
      const message = `The server at ${beliefs[0].ip} belongs to the cluster, but is none of the selected pods.`;
      return { findings: [finding("ServerNotSelected", message, { target: { kind: "Member", name: id } })] };
    }
    // A server that was scaled away may have left a volume. If it returns, it is introduced again.
    const isOver = fate !== "unknown" && view.absent.length === 0;
    if (!isOver || !mayForget || inUse.has(id) || beliefs.some(({ slots }) => slots.length > 0)) return {};
    const message = `The cluster still lists the former server ${describeId(id, view)}.`;
    return {
      findings: [finding("DeadIdListed", message, { target: { kind: "Member", name: id } })],
      repairs: [{ id: `forget/${id}`, actions: forget(members, id, "No pod has this id any more.") }],
    };
  });
  return merge(...parts);
}
