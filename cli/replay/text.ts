import { type MemberChange, type News, newsReader } from "../../shared/inspect/timeline/news.ts";
import type { Difference, PassStep, Step, StepAction } from "../../shared/inspect/timeline/step.ts";
import {
  causeOf,
  changeInWords,
  healInWords,
  remarksOn,
  resultTones,
  runsOf,
  shortType,
  type Tone,
  toneOf,
  worthTelling,
} from "../../shared/inspect/timeline/wording.ts";
import type { Trigger } from "../../shared/model/journal.ts";
import { formatKey } from "../../shared/model/names.ts";
import type { Finding, Member } from "../../shared/model/plan.ts";
import { describeAction } from "../../shared/reconcile/summary.ts";
import { healthStyles, line, type Screen, severityStyles, type Span, type Style } from "../output/screen.ts";

const labelWidth = "critical  ".length;
const noTime = " ".repeat("00:00:00.000".length);
const mostEvents = 4;

const toneStyles: Record<Tone, Style> = { good: "green", warning: "yellow", critical: "red", neutral: "dim" };

interface Row {
  label?: { text: string; style: Style };
  spans: Span[];
}

const dim = (text: string): { text: string; style: Style } => ({ text, style: "dim" });

/** Give it each step in order, and it gives that step's lines, with only what is news. */
export function stepFormatter(screen: Screen): (step: Step) => string {
  const newsOf = newsReader();
  let last: { heading: string; kind: Step["kind"] } | undefined;
  return (step) => {
    const lines = rowsOf(step, newsOf(step)).map(({ label = dim(""), spans }, index) => {
      const time = index === 0 ? dim(step.time.slice(11, -1).padEnd(noTime.length)) : noTime;
      return line(screen, spans, [time, "  ", { ...label, text: label.text.padEnd(labelWidth) }]);
    });
    const [cluster, day] = [formatKey(step), step.time.slice(0, 10)];
    const heading = `${cluster} ${day}`;
    if (heading !== last?.heading)
      lines.unshift(line(screen, [{ text: cluster, style: "bold" }, dim(`  ${day}, UTC`)]), "");
    if (last && (heading !== last.heading || last.kind !== "event")) lines.unshift("");
    last = { heading, kind: step.kind };
    return `${lines.join("\n")}\n`;
  };
}

function rowsOf(step: Step, news: News): Row[] {
  switch (step.kind) {
    case "event":
      return [eventRow(step.event)];
    case "healed":
      return [
        {
          label: step.lostWrites ? { text: "serving", style: "yellow" } : { text: "healed", style: "green" },
          spans: [`${healInWords(step)}.`],
        },
      ];
    case "change":
      return [{ label: { text: "person", style: "cyan" }, spans: [changeInWords(step)] }];
    case "pass":
      return [
        ...eventRows(worthTelling(news.events)),
        stateRow(step),
        ...memberRows(step, news),
        ...news.findings.map(findingRow),
        ...runsOf(step.actions).flatMap(actionRows),
        ...(step.differences ?? []).flatMap(differenceRows),
      ];
  }
}

function eventRow(event: Trigger): Row {
  return { label: dim("event"), spans: [{ text: shortType(event), style: "cyan" }, "  ", causeOf(event)] };
}

function eventRows(events: Trigger[]): Row[] {
  if (events.length <= mostEvents) return events.map(eventRow);
  const isRoutine = (event: Trigger): number => Number(shortType(event) === "cluster.changed");
  const shown = events.toSorted((a, b) => isRoutine(a) - isRoutine(b)).slice(0, mostEvents - 1);
  return [...shown.map(eventRow), { spans: [dim(`and ${events.length - shown.length} more`)] }];
}

function stateRow(step: PassStep): Row {
  const { state, summary, concern } = step;
  const part = concern === "membership" ? "" : `  (${concern})`;
  return {
    label: dim("state"),
    spans: [{ text: state, style: toneStyles[toneOf(step)] }, "  ", summary, dim(part)],
  };
}

/** At first every member, and from then on those that changed. */
function memberRows({ members = [] }: PassStep, { isFirst, changes }: News): Row[] {
  const shown: MemberChange[] = isFirst ? members.map((member) => ({ member })) : changes;
  const width = Math.max(0, ...shown.map(({ member, was }) => (member ?? was)?.name.length ?? 0)) + 2;
  return shown.map(({ member, was }, index) => ({
    label: index === 0 ? dim("members") : undefined,
    spans: [
      ((member ?? was)?.name ?? "").padEnd(width),
      ...(member ? memberState(member, was) : [dim("gone")]),
    ],
  }));
}

function memberState({ role, health, follows, note }: Member, was: Member | undefined): Span[] {
  const from = (before: string | undefined, now: string): Span =>
    dim(before && before !== now ? `${before} → ` : "");
  return [
    from(was?.role, role),
    follows ? `${role} of ${follows}, ` : `${role}, `,
    from(was?.health, health),
    { text: health, style: healthStyles[health] },
    dim(note ? ` (${note})` : ""),
  ];
}

function findingRow({ severity, message }: Finding): Row {
  return { label: { text: severity, style: severityStyles[severity] }, spans: [message] };
}

function actionRows(run: [StepAction, ...StepAction[]]): Row[] {
  return [
    ...run.map((action): Row => ({
      label: { text: action.result, style: toneStyles[resultTones[action.result]] },
      spans: [{ text: describeAction(action), style: "bold" }],
    })),
    ...[run[0].reason, ...remarksOn(run[0])].map((text) => ({ spans: [dim(text)] })),
  ];
}

function differenceRows({ what, recorded, replayed }: Difference): Row[] {
  const side = (label: string, text: string | undefined, style: Style): Row => ({
    label: { text: `  ${label}`, style },
    spans: [text === undefined ? dim("(none)") : { text, style }],
  });
  return [
    { label: { text: "DIFFERS", style: "bold" }, spans: [{ text: what, style: "bold" }] },
    side("was", recorded, "red"),
    side("now", replayed, "green"),
  ];
}
