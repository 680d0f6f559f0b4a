import picocolors from "picocolors";
import wrapAnsi from "wrap-ansi";
import type { Finding, Member } from "../../shared/model/plan.ts";
import { printable } from "./printable.ts";

export type Style = "bold" | "dim" | "red" | "yellow" | "green" | "cyan";

export const severityStyles: Record<Finding["severity"], Style> = {
  critical: "red",
  warning: "yellow",
  info: "cyan",
};

export const healthStyles: Record<Member["health"], Style> = {
  ok: "green",
  degraded: "yellow",
  down: "red",
  unknown: "dim",
};

/** Text from anywhere. It is made printable when it is laid out. */
export type Span = string | { text: string; style?: Style };

export interface Screen {
  /** Left out if the output is no terminal. Then no line is wrapped, so that grep finds whole messages. */
  columns?: number;
  colour: boolean;
}

/** Below this, wrapped text is harder to read than a line that overflows. */
const narrowest = 24;
const widest = 120;
/** The spaces at either end of a line, which colour codes hide from `trim`. */
const edge = /^(?: |\p{Cc}\[\d+m)+|(?<! )(?: |\p{Cc}\[\d+m)+$/gu;
const colours = picocolors.createColors(true);

/** `hasColors` honours NO_COLOR and TERM=dumb. */
export function screenOf(stream: NodeJS.WriteStream): Screen {
  return stream.isTTY
    ? { columns: stream.columns || undefined, colour: stream.hasColors() }
    : { colour: false };
}

export function textOf(span: Span): string {
  return printable(typeof span === "string" ? span : span.text);
}

export function paint(screen: Screen, span: Span): string {
  const style = typeof span === "string" ? undefined : span.style;
  const text = textOf(span);
  return screen.colour && style && text ? colours[style](text) : text;
}

/** The spans on one line, after `lead`. On a terminal, what does not fit goes on under the first span. */
export function line(screen: Screen, spans: Span[], lead: Span[] = []): string {
  const painted = (parts: Span[]): string => parts.map((span) => paint(screen, span)).join("");
  const indent = screen.columns ? lead.map(textOf).join("").length : 0;
  const room = Math.min((screen.columns ?? 0) - indent, widest);
  if (room < narrowest) return (painted(lead) + painted(spans).trim()).trimEnd();
  const [first = "", ...rest] = wrapAnsi(painted(spans), room, { trim: false })
    .split("\n")
    .map((part) => part.replaceAll(edge, (signs) => signs.replaceAll(" ", "")));
  return [painted(lead) + first, ...rest.map((part) => " ".repeat(indent) + part)].join("\n").trimEnd();
}

/** Blocks of lines, with a blank line between them. Empty blocks are left out. */
export function page(...blocks: string[][]): string {
  return blocks
    .filter((block) => block.length > 0)
    .map((block) => `${block.join("\n")}\n`)
    .join("\n");
}

/** A remark on standard error, where it cannot spoil piped output. */
export function remark(message: string): void {
  process.stderr.write(`${line(screenOf(process.stderr), [message])}\n`);
}

export function warn(message: string): void {
  remark(`warning: ${message}`);
}
