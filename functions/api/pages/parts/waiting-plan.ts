import { html } from "hono/html";
import { hasRole } from "../../../../shared/fleet/access/token.ts";
import type { WaitingPlan } from "../../../../shared/inspect/diagnose/last-report.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";
import { describeAction } from "../../../../shared/reconcile/summary.ts";
import { roleToApprove } from "../../service/rights.ts";
import { csrfField, type Visit } from "../layout.ts";
import { age } from "./time.ts";

/** `path` is that of the cluster's page. */
export function waitingPlan(plan: WaitingPlan, path: string, visit: Visit): Html {
  const { id, concern, since, risks, actions, approved } = plan;
  const role = roleToApprove(plan);
  const open = !approved && hasRole(visit.caller, role);
  return html`<section id="plan-${id}" class="card plan" tabindex="-1" aria-labelledby="title-${id}">
    <div class="spread">
      <h2 id="title-${id}">${approved ? "Approved, and about to run" : "Waiting for approval"}</h2>
      <p class="dim small">${concern} · proposed ${age(since, visit.now)} ago · plan <code>${id}</code></p>
    </div>
    ${
      open &&
      html`<div class="unread notice tl-warning" role="alert" hidden>
        <strong>This plan is new since you opened the page.</strong>
        <button type="button">Unlock it</button>
      </div>`
    }
    <ol>
      ${actions.map(
        (action) =>
          html`<li>
            <strong>${describeAction(action)}</strong>
            <span class="dim">${action.reason}</span>
          </li>`,
      )}
    </ol>
    ${risks.map((risk) => html`<p class="notice tl-critical"><strong class="toned">Risk</strong> ${risk}</p>`)}
    ${open ? approval(plan, path, visit) : !approved && html`<p class="dim">To approve this needs the role ${role}.</p>`}
  </section>`;
}

function approval({ id, risks }: WaitingPlan, path: string, visit: Visit): Html {
  return html`<form method="post" action="${path}/approve" data-plan="${id}" autocomplete="off">
    <fieldset>
      ${csrfField(visit)}
      <input type="hidden" name="plan" value="${id}" />
      ${risks.length > 0 && html`<label><input type="checkbox" required /> I accept that this may lose data</label>`}
      <button class="primary">Approve</button>
      <span class="dim small">It runs once, and only while it is still exactly this plan.</span>
    </fieldset>
  </form>`;
}
