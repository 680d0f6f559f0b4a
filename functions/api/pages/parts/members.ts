import { html } from "hono/html";
import type { Roles } from "../../../../shared/engine-kit/engine.ts";
import { healthTones, type Html } from "../../../../shared/inspect/timeline/html.ts";
import { counted } from "../../../../shared/inspect/timeline/wording.ts";
import type { Member } from "../../../../shared/model/plan.ts";
import { type Box, boxHeight, isMonitor, narrowTopology, type Topology, wideTopology } from "./topology.ts";

const mostDrawn = 48;
/** The picture is set in a monospace font, so that a text fits whatever its letters. These go with the sizes in the CSS. */
const letterWidth = { name: 7, role: 6.7 };

/** The picture, and under it a table with all that the picture has no room for. */
export function membersPicture(members: Member[], roles: Roles = {}): Html {
  const drawn = members.length > mostDrawn ? mostTelling(members) : members;
  const whole = members.filter(({ health }) => health === "ok").length;
  const label = `${counted(members.length, "member")}, ${whole} of them ok. The table below lists them.`;
  const linked = members.filter(({ follows }) => follows);
  const monitors = linked.filter((member) => isMonitor(member, roles));
  return html`${drawing(wideTopology(drawn, roles), "wide", label)}
    ${drawing(narrowTopology(drawn, roles), "narrow", label)}
    <p class="legend">
      ${monitors.length < linked.length && html`<span class="replicates">replicates</span>`}
      ${monitors.length > 0 && html`<span class="monitors">monitors</span>`}
      ${drawn !== members && `${counted(members.length - drawn.length, "more member")} in the table`}
    </p>
    <details>
      <summary>As a table</summary>
      <table class="plain">
        <thead>
          <tr>
            <th>Member</th>
            <th>Role</th>
            <th>Health</th>
          </tr>
        </thead>
        <tbody>
          ${members.map(tableRow)}
        </tbody>
      </table>
    </details>`;
}

function mostTelling(members: Member[]): Member[] {
  const followed = new Set(members.map(({ follows }) => follows));
  const rank = ({ name, health }: Member): number => (followed.has(name) ? 0 : health === "ok" ? 2 : 1);
  return members.toSorted((a, b) => rank(a) - rank(b)).slice(0, mostDrawn);
}

function drawing({ width, height, boxWidth, boxes, links }: Topology, size: string, label: string): Html {
  return html`<svg class="members ${size}" viewBox="0 0 ${width} ${height}" role="img" aria-label="${label}">
    <marker
      id="arrow-${size}"
      viewBox="0 0 8 8"
      refX="8"
      refY="4"
      markerWidth="6"
      markerHeight="6"
      orient="auto"
    >
      <path d="M0 0L8 4L0 8z" />
    </marker>
    ${links.map(
      ({ from, monitors, path }) =>
        html`<path
          class="link ${from.health} ${monitors && "monitors"}"
          d="${path}"
          marker-end="url(#arrow-${size})"
        />`,
    )}
    ${boxes.map((box) => memberBox(box, boxWidth))}
  </svg>`;
}

function memberBox({ member, x, y }: Box, width: number): Html {
  const { name, role, health, note } = member;
  const room = Math.floor((width - 24) / letterWidth.name);
  const about = note ? `${role} · ${note}` : role;
  const aboutRoom = Math.floor((width - 38) / letterWidth.role) - health.length - 1;
  return html`<g class="member ${health} tl-${healthTones[health]}" transform="translate(${x} ${y})">
    <title>${name}: ${about}, ${health}</title>
    <rect width="${width}" height="${boxHeight}" rx="9" />
    <text class="name" x="12" y="22">${withoutMiddle(name, room)}</text>
    <text class="role" x="12" y="41"
      >${about.length > aboutRoom ? `${about.slice(0, aboutRoom - 1)}…` : about}</text
    >
    <text class="health" x="${width - 26}" y="41">${health}</text>
    <circle cx="${width - 16}" cy="37" r="4" />
  </g>`;
}

/** Pods differ in how their names end. */
function withoutMiddle(name: string, room: number): string {
  return name.length > room ? `${name.slice(0, room - 15)}…${name.slice(-14)}` : name;
}

function tableRow({ name, role, health, follows, note }: Member): Html {
  return html`<tr>
    <td><code>${name}</code></td>
    <td>${role}${follows && ` of ${follows}`}</td>
    <td><span class="toned tl-${healthTones[health]}">${health}</span> ${note}</td>
  </tr>`;
}
