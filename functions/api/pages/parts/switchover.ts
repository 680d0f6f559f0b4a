import { randomUUID } from "node:crypto";
import { html } from "hono/html";
import type { Engine } from "../../../../shared/engine-kit/engine.ts";
import { hasRole } from "../../../../shared/fleet/access/token.ts";
import type { ClusterView } from "../../../../shared/fleet/state/views.ts";
import { type Movable, movableIn, recentSwitchover } from "../../../../shared/inspect/diagnose/movable.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";
import type { Tone } from "../../../../shared/inspect/timeline/wording.ts";
import type { SwitchoverStatus } from "../../../../shared/model/switchover.ts";
import { csrfField, type Visit } from "../layout.ts";
import { clusterPath } from "../paths.ts";
import { badge, card } from "./blocks.ts";
import { ago } from "./time.ts";

const tones: Record<SwitchoverStatus["state"], Tone> = {
  Moving: "neutral",
  Done: "good",
  Refused: "warning",
  Failed: "critical",
};

/** How the latest switchover went, and the form that asks for another. */
export function switchoverCard(cluster: ClusterView, engine: Engine | undefined, visit: Visit): Html | false {
  const latest = recentSwitchover(cluster, visit.now);
  const movable = movableIn(cluster, engine);
  const mayAsk =
    movable !== undefined &&
    (movable.leader !== undefined || movable.isSharded) &&
    movable.candidates.length > 0 &&
    latest?.state !== "Moving" &&
    hasRole(visit.caller, "operator");
  if (!latest && !mayAsk) return false;
  return card(
    "Switchover",
    html`${latest && outcome(latest, visit.now)} ${mayAsk && form(movable, clusterPath(cluster), visit)}`,
  );
}

function outcome({ state, message, at }: SwitchoverStatus, now: string): Html {
  return html`<p role="status">
    ${badge(tones[state], state)} ${message} <span class="dim small">${ago(at, now)}</span>
  </p>`;
}

/** The form's id names the leader or the candidates, so a refresh clears the tick once the role has moved. */
function form({ role, leader, candidates }: Movable, path: string, visit: Visit): Html {
  return html`<form
    id="move-${leader ?? candidates.join(".")}"
    class="move"
    method="post"
    action="${path}/switchover"
    autocomplete="off"
  >
    ${csrfField(visit)}
    <input type="hidden" name="request" value="${randomUUID()}" />
    <label>
      Move ${leader === undefined ? `a shard's ${role}` : `the ${role} from ${leader}`} to
      <select name="to">
        ${leader !== undefined && html`<option value="">a member that Reknit chooses</option>`}
        ${candidates.map((name) => html`<option id="to-${name}" value="${name}">${name}</option>`)}
      </select>
    </label>
    <label><input type="checkbox" required /> I accept that writes stop for a moment</label>
    <button>Switch over</button>
  </form>`;
}
