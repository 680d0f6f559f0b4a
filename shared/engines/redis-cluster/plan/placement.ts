import { groupBy } from "../../../base/group-by.ts";
import { nodeOf, type Nodes } from "../../../engine-kit/nodes.ts";
import type { Server } from "./view.ts";

/** Takes one server from each zone in turn, and within a zone from each node, so that the first ones share least. */
export function spread(servers: Server[], nodes: Nodes | undefined): Server[] {
  const zones = [...groupBy(servers, ({ pod }) => nodeOf(nodes, pod)?.zone ?? "").values()];
  return inTurn(
    zones.map((zone) => inTurn([...groupBy(zone, ({ pod }) => pod.spec.nodeName ?? "").values()])),
  );
}

function inTurn(groups: Server[][]): Server[] {
  const turns = groups.flatMap((group) => group.map((server, turn) => ({ server, turn })));
  return turns.toSorted((a, b) => a.turn - b.turn).map(({ server }) => server);
}

/** Finds each master a spare: in another zone where that can be done, or else on another node. A master may be listed twice. */
export function pairAcrossNodes(
  spares: Server[],
  masters: Server[],
  nodes: Nodes | undefined,
): Map<Server, Server> {
  const zoneOf = ({ pod }: Server): string | undefined => nodeOf(nodes, pod)?.zone;
  const standards: ((spare: Server, master: Server) => boolean)[] = [
    (spare, master) => zoneOf(spare) !== zoneOf(master),
    (spare, master) => spare.pod.spec.nodeName !== master.pod.spec.nodeName,
    () => true,
  ];
  const pairs = new Map<Server, Server>();
  let waiting = masters;
  for (const fits of standards) {
    // To take the first spare that fits could leave the last master with its own neighbour, so earlier choices can move.
    const place = (master: Server, tried: Set<Server>): boolean => {
      const fitting = spares.filter((spare) => fits(spare, master));
      const found =
        fitting.find((spare) => !pairs.has(spare)) ??
        fitting.find((spare) => {
          const holder = pairs.get(spare);
          return !tried.has(spare) && holder && place(holder, tried.add(spare));
        });
      if (found) pairs.set(found, master);
      return found !== undefined;
    };
    waiting = waiting.filter((master) => !place(master, new Set()));
  }
  return pairs;
}
