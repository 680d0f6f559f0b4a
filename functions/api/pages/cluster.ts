import { html } from "hono/html";
import type { Engine } from "../../../shared/engine-kit/engine.ts";
import { formatBytes } from "../../../shared/engines/retention/plan/storage.ts";
import { hasRole } from "../../../shared/fleet/access/token.ts";
import type { Page } from "../../../shared/fleet/state/lists.ts";
import type { ClusterView } from "../../../shared/fleet/state/views.ts";
import { adviceFor } from "../../../shared/inspect/advice.ts";
import { isFault } from "../../../shared/inspect/diagnose/diagnosis.ts";
import { type Html, severityTones } from "../../../shared/inspect/timeline/html.ts";
import type { Step } from "../../../shared/inspect/timeline/step.ts";
import { counted } from "../../../shared/inspect/timeline/wording.ts";
import type { StoredFinding } from "../../../shared/model/status.ts";
import { lossIdOf } from "../../../shared/reconcile/losses.ts";
import { csrfField, type Screen, type Visit } from "./layout.ts";
import { card, facts, figures } from "./parts/blocks.ts";
import { headlineOf } from "./parts/headline.ts";
import { healChart } from "./parts/heal-chart.ts";
import { healthBadge, healthReadings } from "./parts/health.ts";
import { historySection } from "./parts/history.ts";
import { membersPicture } from "./parts/members.ts";
import { risksCard } from "./parts/risks.ts";
import { switchoverCard } from "./parts/switchover.ts";
import { age, ago } from "./parts/time.ts";
import { waitingPlan } from "./parts/waiting-plan.ts";
import { clusterPath, sitePath, withQuery } from "./paths.ts";

interface Story {
  cluster: ClusterView;
  engine: Engine | undefined;
  /** Undefined if the journal could not be read. */
  history: Page<Step> | undefined;
  cursor: string | undefined;
}

export function clusterScreen(story: Story, visit: Visit): Screen {
  const { cluster, engine, history, cursor } = story;
  const { name, health, members, pendingPlans, heals } = cluster;
  const path = clusterPath(cluster);
  // The plan's own card says it better.
  const findings = cluster.findings.filter(
    ({ code }) => code !== "ApprovalNeeded" || pendingPlans.length === 0,
  );
  return {
    title: `${name}: ${healthReadings[health].label}`,
    section: "fleet",
    main: html`${heading(cluster, visit)} ${caveats(cluster, visit.now)}
      ${pendingPlans.map((plan) => waitingPlan(plan, path, visit))}
      <div id="cluster" class="columns ${cluster.stale && "unsure"}">
        <div>
          ${
            findings.length > 0 &&
            card(
              "Findings",
              findings.map((each) => finding(each, story, visit)),
            )
          }
          ${members.length > 0 && card("Members", membersPicture(members, engine?.roles))}
          ${switchoverCard(cluster, engine, visit)} ${risksCard(cluster)}
        </div>
        <div class="side">
          ${card("Time to heal", healChart(heals))} ${storage(cluster.figures)}
          ${card("Details", details(cluster, visit.now))}
        </div>
        ${historySection(history, path, cursor)}
      </div>`,
  };
}

function heading(cluster: ClusterView, visit: Visit): Html {
  const { site, namespace, name, state, summary, ready, paused } = cluster;
  // The findings follow in full, so the summary gives way only where it would be good news.
  const { code, text } = ready ? headlineOf(cluster) : { code: state, text: summary };
  const control = (change: string, label: string): Html =>
    html`<form id="${change}" method="post" action="${clusterPath(cluster)}/${change}">
      ${csrfField(visit)}<button>${label}</button>
    </form>`;
  return html`<div class="heading">
    <div>
      <p class="dim">
        <a href="${sitePath(site)}">${site}</a> /
        <a href="${withQuery("/", { site, namespace })}">${namespace}</a>
      </p>
      <h1>${name} ${healthBadge(cluster)}</h1>
      <p>${code && html`<strong>${code}:</strong>`} ${text}</p>
    </div>
    ${
      hasRole(visit.caller, "operator") &&
      html`<div class="buttons">
        ${control("reconcile", "Reconcile now")}
        ${paused ? control("resume", "Resume") : control("pause", "Pause")}
      </div>`
    }
  </div>`;
}

/** Why the page may not be the whole truth, or why Reknit will not act. */
function caveats(
  { stale, checkedAt, failure, siteFailure, paused, pausedBy, pausedAt, mode, outdated }: ClusterView,
  now: string,
): (Html | false)[] {
  const caveat = (id: string, lead: string, text: Html | string): Html =>
    html`<p id="${id}" class="notice tl-warning"><strong>${lead}</strong> ${text}</p>`;
  const checked = checkedAt ? html`What follows was seen ${ago(checkedAt, now)}.` : "It was never checked.";
  const why = siteFailure
    ? `Its site stopped answering ${age(siteFailure.time, now)} ago: ${siteFailure.message}`
    : failure && `Checks have failed for ${age(failure.time, now)}: ${failure.message}`;
  return [
    stale && caveat("stale", "Not current.", html`${checked} ${why}`),
    outdated && caveat("outdated", "The spec has changed.", "Reknit has not yet reported on the new one."),
    paused === true &&
      caveat(
        "paused",
        "Paused.",
        html`Reknit reports, and repairs nothing until it is resumed.
        ${pausedBy && pausedAt && html`${pausedBy} paused it ${ago(pausedAt, now)}.`}`,
      ),
    mode === "observe" &&
      caveat("observing", "Only observing.", "Reknit repairs nothing until spec.mode is approve or heal."),
  ];
}

function finding(stored: StoredFinding, { cluster, engine }: Story, visit: Visit): Html {
  const { severity, code, message, since } = stored;
  const loss = lossIdOf(stored);
  const advice = adviceFor(stored, engine);
  return html`<div class="tl-row">
      <span class="tl-tag tl-${severityTones[severity]}">${severity}</span>
      <p>
        <strong>${code}</strong> ${message} <span class="dim small">for&nbsp;${age(since, visit.now)}</span>
        ${advice && html`<br /><span class="dim">What to do: ${advice}</span>`}
      </p>
    </div>
    ${loss !== undefined && hasRole(visit.caller, "operator") && acknowledgeForm(loss, clusterPath(cluster), visit)}`;
}

function acknowledgeForm(loss: string, path: string, visit: Visit): Html {
  return html`<form id="loss-${loss}" method="post" action="${path}/acknowledge">
    ${csrfField(visit)}
    <input type="hidden" name="loss" value="${loss}" />
    <button>Acknowledge this loss</button>
  </form>`;
}

function storage(all: ClusterView["figures"]): Html | false {
  const { leakedBytes, leakedClaims = 0, reclaimedBytes = 0, keptBytes = 0 } = all;
  if (leakedBytes === undefined) return false;
  const leaked = html`<span class="${leakedClaims > 0 && "toned tl-warning"}"
    >${formatBytes(leakedBytes)}</span
  >`;
  return card(
    "Storage",
    html`${figures({ Leaked: leaked, Reclaimed: formatBytes(reclaimedBytes), Kept: formatBytes(keptBytes) })}
      <p class="dim small">
        ${counted(leakedClaims, "claim is", "claims are")} leaked. What is kept is for a rollback.
      </p>`,
  );
}

function details({ engine, mode, concerns, findings, checkedAt }: ClusterView, now: string): Html {
  const faulty = new Set(findings.filter(isFault).map(({ concern }) => concern));
  const states = concerns.map(({ name, state, ready }): [string, Html] => [
    name.charAt(0).toUpperCase() + name.slice(1),
    html`<span class="toned tl-${ready && !faulty.has(name) ? "good" : "warning"}">${state}</span>`,
  ]);
  return facts({
    ...Object.fromEntries(states),
    Engine: engine,
    Mode: mode,
    Confirmed: checkedAt && ago(checkedAt, now),
  });
}
