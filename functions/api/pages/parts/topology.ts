import type { Roles } from "../../../../shared/engine-kit/engine.ts";
import type { Member } from "../../../../shared/model/plan.ts";

export interface Box {
  member: Member;
  x: number;
  y: number;
}

/** Where each member and link of the picture goes. */
export interface Topology {
  width: number;
  height: number;
  boxWidth: number;
  boxes: Box[];
  links: { from: Member; monitors: boolean; path: string }[];
}

export const boxHeight = 54;
const pitch = boxHeight + 12;
const margin = 2;
const gutter = 30;

export function isMonitor({ role }: Member, { monitors = [] }: Roles): boolean {
  return monitors.includes(role);
}

/** Those that monitor, those that lead and those that follow, side by side. Equal peers make a grid. */
export function wideTopology(members: Member[], roles: Roles): Topology {
  const [width, boxWidth] = [820, 236];
  const { monitors, leaders, others } = ranksOf(members, roles);
  const arePeers = others.length === members.length;
  const grid = [0, 1, 2].map((column) => members.filter((_, index) => index % 3 === column));
  const columns = (arePeers ? grid : [monitors, leaders, others]).filter(({ length }) => length > 0);
  const rows = Math.max(...columns.map(({ length }) => length));
  const step = boxWidth + 54;
  const left = (width - boxWidth - step * (columns.length - 1)) / 2;
  const boxes = columns.flatMap((column, x) => {
    const top = margin + (arePeers ? 0 : ((rows - column.length) * pitch) / 2);
    return column.map((member, y) => ({ member, x: left + x * step, y: top + y * pitch }));
  });
  return linked({ width, boxWidth, boxes }, roles);
}

/** One column for a phone, with the links in a gutter. */
export function narrowTopology(members: Member[], roles: Roles): Topology {
  const width = 320;
  const { monitors, leaders, others } = ranksOf(members, roles);
  const x = members.some(({ follows }) => follows) ? gutter : margin;
  const boxes = [...leaders, ...others, ...monitors].map((member, y) => ({
    member,
    x,
    y: margin + y * pitch,
  }));
  return linked({ width, boxWidth: width - x - margin, boxes }, roles);
}

function ranksOf(members: Member[], roles: Roles): Record<"monitors" | "leaders" | "others", Member[]> {
  const followed = new Set(members.map(({ follows }) => follows));
  const leads = ({ name, role, follows }: Member): boolean =>
    (roles.leaders ?? []).includes(role) || (followed.has(name) && !follows);
  const servers = members.filter((member) => !isMonitor(member, roles));
  return {
    monitors: members.filter((member) => isMonitor(member, roles)),
    leaders: servers.filter(leads),
    others: servers.filter((member) => !leads(member)),
  };
}

function linked(placed: Omit<Topology, "links" | "height">, roles: Roles): Topology {
  const { boxes, boxWidth } = placed;
  // A pod can run a server and a monitor under one name, and it is the server that is followed.
  const servers = new Map(
    boxes.filter(({ member }) => !isMonitor(member, roles)).map((box) => [box.member.name, box]),
  );
  const links = boxes.flatMap((box) => {
    const to = servers.get(box.member.follows ?? "");
    return to && to !== box
      ? [{ from: box.member, monitors: isMonitor(box.member, roles), path: curve(box, to, boxWidth) }]
      : [];
  });
  return { ...placed, links, height: Math.max(...boxes.map(({ y }) => y)) + boxHeight + margin };
}

function curve(from: Box, to: Box, boxWidth: number): string {
  const [y1, y2] = [from.y + boxHeight / 2, to.y + boxHeight / 2];
  if (from.x === to.x) {
    const [x, bend] = [from.x - gutter + 8, Math.sign(y2 - y1) * 8];
    return `M${from.x} ${y1}H${x + 8}Q${x} ${y1} ${x} ${y1 + bend}V${y2 - bend}Q${x} ${y2} ${x + 8} ${y2}H${to.x}`;
  }
  const [x1, x2] = from.x < to.x ? [from.x + boxWidth, to.x] : [from.x, to.x + boxWidth];
  const landing = x2 - Math.sign(x2 - x1) * 10;
  const middle = (x1 + landing) / 2;
  return `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${landing} ${y2}H${x2}`;
}
