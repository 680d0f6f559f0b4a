import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { type Finding, pageAfterMs } from "../../../model/plan.ts";
import { type Node, ownersIn } from "./ring.ts";

/** Nodes that do not list each other are another fault. */
function cutOffFrom({ unheard, peers }: Node, nodes: Node[]): Node[] {
  if (!unheard?.length) return [];
  const [silent, listed] = [new Set(unheard), new Set(peers.map(({ hostId }) => hostId))];
  return nodes.filter(({ pod, hostId }) => silent.has(pod) && listed.has(hostId));
}

export function partition(nodes: Node[]): Finding[] {
  const views = nodes
    .map((node) => ({ pod: node.pod, lost: cutOffFrom(node, nodes).map(({ pod }) => pod) }))
    .filter(({ lost }) => lost.length > 0);
  if (views.length === 0) return [];
  const sides = [...groupBy(views, ({ lost }) => listNames(lost))].map(
    ([lost, side]) => `${listNames(side.map(({ pod }) => pod))} no longer hear from ${lost}`,
  );
  const message = `Nodes that answer Reknit are cut off from each other, so writes through them can fail: ${sides.slice(0, 4).join("; ")}. Check the network between them, and its policies for the internode port.`;
  return [{ code: "RingPartitioned", severity: "warning", criticalAfterMs: pageAfterMs, message }];
}

/** Whether some data center is so divided that none of its nodes hears from most of them. */
export function leavesNoMajority(nodes: Node[]): boolean {
  return [...groupBy(nodes, ({ dataCenter }) => dataCenter)].some(([dataCenter, up]) => {
    const reaches = up.flatMap((node) => (node.unheard ? [up.length - cutOffFrom(node, up).length] : []));
    const isDivided = reaches.length === up.length && reaches.some((reach) => reach < up.length);
    return isDivided && Math.max(...reaches) * 2 <= ownersIn(dataCenter, nodes);
  });
}

export function partitionsUnchecked(nodes: Node[]): Finding[] {
  if (nodes.length < 2 || nodes.some(({ unheard }) => unheard !== null)) return [];
  const message =
    "Reknit cannot read system_views.gossip_info, so it would not see nodes that are cut off from each other. The table needs Cassandra 4.1 or later, and a role that may SELECT from it.";
  return [{ code: "PartitionsUnchecked", severity: "info", message }];
}
