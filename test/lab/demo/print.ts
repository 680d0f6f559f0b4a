import { styleText } from "node:util";
import { printable } from "../../../cli/output/printable.ts";

const colours = {
  lab: "gray",
  redis: "gray",
  client: "gray",
  kubelet: "red",
  fault: "red",
  page: "red",
  you: "yellow",
  status: "yellow",
  forwarder: "cyan",
  SQS: "cyan",
  DynamoDB: "blue",
  function: "magenta",
  action: "green",
} as const;
export type Actor = keyof typeof colours;

export function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function chapter(title: string): void {
  say(`\n${styleText("bold", title)}`);
}

/** One line of the timeline, stamped with the time since the demo began. */
export function tell(actor: Actor, text: string, seconds: number = process.uptime()): void {
  const time = styleText("gray", `${seconds.toFixed(2).padStart(7)} s`);
  say(`${time}  ${styleText(colours[actor], actor.padEnd(9))}  ${printable(text)}`);
}
