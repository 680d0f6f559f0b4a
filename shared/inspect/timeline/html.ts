import { html } from "hono/html";
import type { Trigger } from "../../model/journal.ts";
import { formatKey } from "../../model/names.ts";
import type { Finding, Member } from "../../model/plan.ts";
import { describeAction } from "../../reconcile/summary.ts";
import { type News, newsReader } from "./news.ts";
import { type Difference, differs, type PassStep, type Step, type StepAction } from "./step.ts";
import {
  causeOf,
  changeInWords,
  counted,
  healInWords,
  remarksOn,
  resultTones,
  runsOf,
  shortType,
  type Tone,
  toneOf,
  worthTelling,
} from "./wording.ts";

// No script and no style attribute, so that it works under a strict content security policy.

export type Html = ReturnType<typeof html>;

export const severityTones: Record<Finding["severity"], Tone> = {
  critical: "critical",
  warning: "warning",
  info: "neutral",
};
export const healthTones: Record<Member["health"], Tone> = {
  ok: "good",
  degraded: "warning",
  down: "critical",
  unknown: "neutral",
};

interface TimelineOptions {
  newestFirst?: boolean;
  /** A step's id in the page. By default `step-1` and so on. */
  anchorOf?: (step: Step, index: number) => string;
  /** Where a pass can be downloaded. */
  recordingOf?: (step: PassStep) => string;
}

/** A cluster's text must not reverse the reading order, nor act on a terminal that shows the page. */
export async function pageText(page: Html): Promise<string> {
  return unindented(await page).replaceAll(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, "");
}

export function unindented(text: string): string {
  return text.replaceAll(/\n\s+/g, "\n");
}

/** The steps, which are given oldest first, with the cluster's members at each. It needs `timelineCss`. */
export function timelineHtml(steps: Step[], options: TimelineOptions = {}): Html {
  const { newestFirst = false, anchorOf = (_, index) => `step-${index + 1}`, recordingOf } = options;
  const newsOf = newsReader();
  const named = new Set(steps.map(formatKey)).size > 1;
  const items = steps.map((step, index) => {
    const tone = toneOfStep(step);
    return html`<li
      id="${anchorOf(step, index)}"
      class="tl-step tl-${step.kind} tl-${tone} ${differs(step) && "tl-differs"}"
    >
      <a class="tl-time" href="#${anchorOf(step, index)}">
        <time datetime="${step.time}">${step.time.slice(11, -1)}</time>
        ${step.time.slice(0, 10) !== steps[index + (newestFirst ? 1 : -1)]?.time.slice(0, 10) && html`<small>${step.time.slice(0, 10)} UTC</small>`}
      </a>
      <div class="tl-body">
        ${named && html`<p class="tl-cluster">${formatKey(step)}</p>`}
        ${body(step, newsOf(step), recordingOf)}
      </div>
    </li>`;
  });
  return html`<ol class="tl">
    ${newestFirst ? items.toReversed() : items}
  </ol>`;
}

function toneOfStep(step: Step): Tone {
  if (step.kind === "healed") return step.lostWrites ? "warning" : "good";
  return step.kind === "pass" ? toneOf(step) : "neutral";
}

function body(step: Step, news: News, recordingOf: TimelineOptions["recordingOf"]): Html {
  switch (step.kind) {
    case "event":
      return eventLine(step.event);
    case "healed":
      return html`<p class="tl-whole">${healInWords(step)}</p>`;
    case "change":
      return html`<p>${changeInWords(step)}</p>`;
    case "pass":
      return html`${worthTelling(news.events).map(eventLine)}
        <div class="tl-card">${story(step, news, recordingOf?.(step))} ${members(news)}</div>`;
  }
}

function eventLine(event: Trigger): Html {
  return html`<p class="tl-cause"><code>${shortType(event)}</code> ${causeOf(event)}</p>`;
}

function story(step: PassStep, news: News, recording: string | undefined): Html {
  const unchanged = step.findings.filter((each) => !news.findings.includes(each));
  return html`<div class="tl-story">
    <h3>
      <span class="tl-state">${step.state}</span>
      <small>${step.concern}${recording && html` · <a href="${recording}" download>recording</a>`}</small>
    </h3>
    <p class="tl-summary">${step.summary}</p>
    ${news.findings.map(finding)}
    ${
      unchanged.length > 0 &&
      html`<details>
        <summary>${counted(unchanged.length, "finding")} as before</summary>
        ${unchanged.map(finding)}
      </details>`
    }
    ${runsOf(step.actions).map(actions)}
    ${
      differs(step) &&
      html`<div class="tl-diff">
        <h4>Planned differently now</h4>
        ${step.differences?.map(difference)}
      </div>`
    }
  </div>`;
}

function finding({ severity, code, message }: Finding): Html {
  return html`<div class="tl-row">
    <span class="tl-tag tl-${severityTones[severity]}">${severity}</span>
    <p><strong>${code}</strong> ${message}</p>
  </div>`;
}

function actions(run: [StepAction, ...StepAction[]]): Html {
  return html`<div class="tl-run">
    ${run.map(
      (action) =>
        html`<div class="tl-row">
          <span class="tl-tag tl-${resultTones[action.result]}">${action.result}</span>
          <p><strong>${describeAction(action)}</strong></p>
        </div>`,
    )}
    ${[run[0].reason, ...remarksOn(run[0])].map((text) => html`<p class="tl-why">${text}</p>`)}
  </div>`;
}

function difference({ what, recorded, replayed }: Difference): Html {
  return html`<p>${what}</p>
    ${recorded !== undefined && html`<del>${recorded}</del>`}
    ${replayed !== undefined && html`<ins>${replayed}</ins>`}`;
}

function members(news: News): Html | false {
  const changed = new Set(news.changes.map(({ member }) => member));
  const gone = news.changes.flatMap(({ member, was }) => (was && !member ? [was] : []));
  const row = (member: Member): Html =>
    html`<li class="tl-${healthTones[member.health]} ${changed.has(member) && "tl-changed"}">
      <code>${member.name}</code> <span class="tl-health">${member.health}</span>
      <small
        >${member.role}${member.follows && ` of ${member.follows}`}${member.note && ` · ${member.note}`}</small
      >
    </li>`;
  return (
    news.members.length + gone.length > 0 &&
    html`<ul class="tl-members" aria-label="Members">
      ${news.members.map(row)}
      ${gone.map(({ name }) => html`<li class="tl-neutral tl-gone"><code>${name}</code> <span class="tl-health">gone</span></li>`)}
    </ul>`
  );
}
