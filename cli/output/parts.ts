import { age } from "../../shared/base/duration.ts";
import { engineNamed } from "../../shared/engines/all.ts";
import { adviceFor } from "../../shared/inspect/advice.ts";
import { type Diagnosis, isFault } from "../../shared/inspect/diagnose/diagnosis.ts";
import type { Action, Finding, Member } from "../../shared/model/plan.ts";
import type { PendingPlan } from "../../shared/model/status.ts";
import { describeAction } from "../../shared/reconcile/summary.ts";
import { healthStyles, line, type Screen, severityStyles, type Span } from "./screen.ts";
import { table } from "./table.ts";

export const indent = "  ";

type Headline = Omit<Diagnosis, "concerns" | "members" | "actions" | "risks">;

export function stateSpan({ state, ready, findings }: Headline): Span {
  if (findings.some(({ severity }) => severity === "critical")) return { text: state, style: "red" };
  if (findings.some(isFault)) return { text: state, style: "yellow" };
  return { text: state, style: ready ? "green" : "cyan" };
}

export function headline(screen: Screen, cluster: Headline, origin?: string): string[] {
  const { namespace, name, engine, mode, paused, summary } = cluster;
  const facts = [engine, origin ?? (mode && `${mode} mode`), paused && "paused"].filter(Boolean).join(", ");
  return [
    line(screen, [
      { text: `${namespace}/${name}`, style: "bold" },
      "  ",
      stateSpan(cluster),
      { text: facts && `  (${facts})`, style: "dim" },
    ]),
    line(screen, [summary], [indent]),
  ];
}

export function memberTable(screen: Screen, members: Member[]): string[] {
  return table(
    screen,
    members,
    {
      MEMBER: ({ name }) => name,
      ROLE: ({ role }) => role,
      HEALTH: ({ health }) => ({ text: health, style: healthStyles[health] }),
      FOLLOWS: ({ follows }) => follows,
      NOTE: ({ note }) => note,
    },
    indent,
  );
}

export function findingList(
  screen: Screen,
  { engine, findings }: { engine?: string; findings: (Finding & { since?: string })[] },
  now = 0,
): string[] {
  return findings.flatMap((finding) => {
    const { severity, code, message, since } = finding;
    const label = { text: severity.padEnd(10), style: severityStyles[severity] };
    const under = [indent, " ".repeat(label.text.length)];
    const lasted = age(since, now);
    const title: Span[] = [
      { text: code, style: "bold" },
      { text: lasted ? `  for ${lasted}` : "", style: "dim" },
    ];
    const advice = adviceFor(finding, engineNamed(engine));
    return [
      line(screen, title, [indent, label]),
      line(screen, [message], under),
      ...(advice ? [line(screen, [{ text: `What to do: ${advice}`, style: "dim" }], under)] : []),
    ];
  });
}

export function actionList(screen: Screen, actions: Action[], risks: string[]): string[] {
  const width = `${actions.length}. `.length;
  return [
    ...actions.flatMap((action, index) => [
      line(screen, [describeAction(action)], [indent, `${index + 1}. `.padStart(width)]),
      line(screen, [{ text: action.reason, style: "dim" }], [indent, " ".repeat(width)]),
    ]),
    ...[...new Set(risks)].map((risk) => line(screen, [risk], [indent, { text: "Risk: ", style: "red" }])),
  ];
}

export function pendingPlanList(
  screen: Screen,
  { id, since, actions, risks }: PendingPlan,
  now: number,
): string[] {
  const title: Span = { text: `Plan ${id}`, style: "bold" };
  return [
    line(screen, [title, `, proposed ${age(since, now) ?? "some time"} ago`], [indent]),
    ...actionList(screen, actions, risks),
  ];
}
