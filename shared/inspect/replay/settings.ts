import { documentsOf } from "../../base/files/documents.ts";
import { isCollection } from "../../base/json.ts";
import { specSchema } from "../../engines/all.ts";
import { policySchema } from "../../model/policy.ts";

/** One `--set`: a field of the spec, and the value to try. */
export interface Setting {
  text: string;
  path: [string, ...string[]];
  value: unknown;
}

/** Reads `retention.revisionHistoryLimit=1`. As in Helm, `\.` is a dot within a key, and `null` removes the field. */
export function parseSetting(text: string): Setting {
  const [, field = "", value] = /^(?:\.?spec\.)?([^=]+)=(.*)$/s.exec(text) ?? [];
  if (value === undefined)
    throw new Error(`--set ${text} is not FIELD=VALUE, such as retention.revisionHistoryLimit=1.`);
  const [first = "", ...rest] = field.split(/(?<!\\)\./).map((key) => key.replaceAll("\\.", "."));
  const known = Object.keys(specSchema.shape);
  if (!known.includes(first))
    throw new Error(`--set ${text}: a spec has no field ${first}. It has ${known.join(", ")}.`);
  try {
    const [document] = documentsOf({ name: "--set", text: value });
    return { text, path: [first, ...rest], value: document?.value };
  } catch {
    throw new Error(`--set ${text}: the value is not valid YAML. Put it in quotes.`);
  }
}

export function isOfPolicy({ path: [first] }: Setting): boolean {
  return first in policySchema.shape;
}

/** One engine's setting says nothing about another engine's cluster in the same journal. */
export function appliesTo(spec: unknown, setting: Setting): boolean {
  return isOfPolicy(setting) || fieldsOf(spec)[setting.path[0]] !== undefined;
}

export function withSettings(spec: unknown, settings: Setting[]): unknown {
  return settings.reduce((changed, { path, value }) => withValue(changed, path, value), spec);
}

function withValue(at: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = fieldsOf(at);
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return isCollection(value) ? value : {};
}
