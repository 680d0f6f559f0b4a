import type * as z from "zod";
import { BadFile } from "../../base/bad-file.ts";
import { documentsOf } from "../../base/files/documents.ts";
import { readTextFiles, type TextFile } from "../../base/files/text.ts";
import { type AlertsConfig, alertsConfigSchema } from "./config.ts";

const faultsShown = 5;

export async function readAlertsFile(path: string): Promise<AlertsConfig> {
  const files: TextFile[] = [];
  for await (const file of readTextFiles([path], { maxMebibytes: 1 })) files.push(file);
  const [file, another] = files;
  if (!file || another) throw new BadFile({ file: path }, "the folder holds several files. Name one.");
  return parseAlerts(file);
}

/** No error quotes a value, since most of them are secrets. */
export function parseAlerts(file: TextFile): AlertsConfig {
  const [document, another] = documentsOf(file);
  if (!document) throw new BadFile({ file: file.name }, "it is empty. For no alerts, write: sinks: []");
  if (another)
    throw new BadFile({ file: file.name, line: another.line }, "a second document. List every sink in one.");
  const { data, error } = alertsConfigSchema.safeParse(document.value);
  if (data) return data;
  throw new BadFile({ file: file.name }, error.issues.slice(0, faultsShown).map(describe).join("; "));
}

function describe(issue: z.core.$ZodIssue): string {
  const path = issue.path
    .map((part) => (typeof part === "number" ? `[${part}]` : `.${shown(part)}`))
    .join("");
  const fault =
    issue.code === "unrecognized_keys"
      ? `unknown field ${issue.keys.slice(0, faultsShown).map(shown).join(", ")}`
      : issue.message;
  return path ? `${path.replace(/^\./, "")}: ${fault}` : fault;
}

/** In YAML, `secret:abc` with no space is a key that holds the secret. So only a key that looks like a field is shown. */
function shown(key: PropertyKey): string {
  return /^[A-Za-z_-]{1,20}$/.test(String(key)) ? String(key) : "(not shown)";
}
