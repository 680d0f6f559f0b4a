import { listNames } from "../../../base/list-names.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Repair } from "../../../model/plan.ts";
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
      // A server gives clients the address in its nodes.conf, until a MEET shows it the new one.
      if (ip === peer.pod.status.podIP) return ![ip, ""].includes(peer.self.ip);
      // A server may announce another address than its pod's, such as a load balancer's. That is right while it works.
      return ip !== peer.self.ip || failing === true || !server.hasHeard || !peer.hasHeard || dialled.has(ip);
    };
    const lost = others.filter(hasLost);
    return { server, lost, isCut: lost.length > 0 || others.some(({ id }) => beliefs.get(id)?.failing) };
  });
  const cut = lists.filter(({ isCut }) => isCut).map(({ server }) => server);
  if (cut.length === 0) return {};

  // With introductions from one server alone, a replica can go on dialling its master's old address.
  const repairs = lists.flatMap(({ server, lost }): Repair[] => {
    const unmet = lost.filter(({ pod }) => !server.meeting.includes(pod.status.podIP ?? ""));
    const actions = [meet(server, unmet, "It does not have their present addresses.")];
    return unmet.length > 0 ? [{ id: `meet/${server.name}`, actions }] : [];
  });
  const message = `${listNames(namesOf(cut))} cannot reach every other server that runs.`;
  return { findings: [finding("OutOfTouch", message)], repairs };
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
