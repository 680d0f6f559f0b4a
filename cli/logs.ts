import type { Log, LogFields } from "../shared/base/log.ts";
import { printable } from "./output/printable.ts";

type Level = keyof Log;
type Format = (level: Level, message: string, fields: LogFields) => string;

export type LogFormat = "text" | "json";

/** The text format leaves these fields out, since they repeat the message or mean nothing to a person. */
const unshown = new Set(["cluster", "kind", "code", "severity", "verb", "target", "pass", "eventIds"]);

/** One line for each message, on standard output unless `write` is given. */
export function createLog(
  format: LogFormat = "text",
  write: (line: string) => unknown = (line) => process.stdout.write(line),
): Log {
  const at =
    (level: Level): Log[Level] =>
    (message, fields = {}) =>
      void write(`${formats[format](level, message, fields)}\n`);
  return { info: at("info"), warn: at("warn"), error: at("error") };
}

const formats: Record<LogFormat, Format> = {
  json: (level, message, fields) =>
    printable(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })),

  text(level, message, fields) {
    const subject = typeof fields["cluster"] === "string" ? `${fields["cluster"]}  ` : "";
    const details = Object.entries(fields)
      .filter(([name, value]) => value !== undefined && !unshown.has(name))
      .map(([name, value]) => ` ${name}=${JSON.stringify(value)}`)
      .join("");
    return printable(
      `${new Date().toISOString()} ${level.toUpperCase().padEnd(5)} ${subject}${message}${details}`,
    );
  },
};
