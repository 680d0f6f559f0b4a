import { BadFile } from "../../base/bad-file.ts";
import { isCollection, jsonIn } from "../../base/json.ts";

const limits = { mebibytes: 64, depth: 100 };
const maxLength = limits.mebibytes * 1024 * 1024;

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|["{}]/g;
/** What may stand between two objects: an array's punctuation, and a comment to the end of the line. */
const filler = /[\s,[\]]*(?:(?:#|\/\/).*)?/y;
/** A Markdown fence too, as when a recording is copied out of a bug report. */
const comment = /^(#|\/\/|```)/;
const entryStart = '{"version":';

export interface JsonValue {
  value: Record<string, unknown>;
  line: number;
}

export interface Splitter {
  /** The objects that end in this piece of text. */
  push(text: string): Iterable<JsonValue>;
  end(): Iterable<JsonValue>;
}

interface Open {
  line: number;
  parts: string[];
  length: number;
  depth: number;
  /** A line ended inside a string, which JSON does not allow. */
  torn: boolean;
}

/** Splits JSON Lines, objects printed one after another, or an array of objects. It holds one object at a time. */
export function jsonSplitter(file: string, warn: (message: string) => void): Splitter {
  let rest = "";
  let line = 0;
  let open: Open | undefined;

  function* readLine(raw: string): Iterable<JsonValue> {
    line += 1;
    const text = raw.trim();
    if (text === "" || comment.test(text)) return void open?.parts.push("");
    if (open && cannotContinue(open, text)) abandon(open, text);
    const whole = open ? undefined : wholeObject(text);
    if (whole) yield checked(whole, line);
    else yield* readParts(text);
  }

  function* readParts(text: string): Iterable<JsonValue> {
    for (let at = 0; at < text.length;) {
      if (!open) at = begin(text, at);
      if (!open) return;
      at = scan(open, text, at);
      if (open.length > maxLength) throw tooLarge(open.line);
      if (open.depth === 0) yield close(open);
    }
  }

  function begin(text: string, from: number): number {
    filler.lastIndex = from;
    const at = from + (filler.exec(text)?.[0].length ?? 0);
    if (at === text.length) return at;
    if (text[at] !== "{") throw new BadFile({ file, line }, whyNoObject(text));
    open = { line, parts: [], length: 0, depth: 0, torn: false };
    return at;
  }

  /** After a crash, a journal goes on below the line that was being written. */
  function abandon(cut: Open, next: string): void {
    const [first = "", ...others] = cut.parts;
    const wasEntry = entryStart.startsWith(first.slice(0, entryStart.length)) && others.join("") === "";
    if (!wasEntry || !next.startsWith(entryStart))
      throw new BadFile({ file, line: cut.line }, "not valid JSON: this object is never closed");
    warn(`${file}:${cut.line}: this line was cut short, and is left out.`);
    open = undefined;
  }

  function close({ parts, line: first }: Open): JsonValue {
    open = undefined;
    const text = parts.join("\n");
    try {
      return checked(JSON.parse(text) as JsonValue["value"], first);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      // The parser's own message may quote the file.
      const [, cause, position = "0"] = /^(.*) in JSON at position (\d+)/.exec(error.message) ?? [];
      const within = text.slice(0, Number(position)).split("\n").length - 1;
      throw new BadFile({ file, line: first + within }, `not valid JSON: ${cause ?? "unexpected text"}`);
    }
  }

  function checked(value: JsonValue["value"], at: number): JsonValue {
    if (!isDeeperThan(limits.depth, value)) return { value, line: at };
    throw new BadFile({ file, line: at }, `values are nested more than ${limits.depth} deep`);
  }

  function tooLarge(at: number): BadFile {
    return new BadFile({ file, line: at }, `a line or an object is larger than ${limits.mebibytes} MiB`);
  }

  return {
    *push(text) {
      const lines = text.split(text.includes("\r") && !text.includes("\n") ? /\r(?!$)/ : "\n");
      lines[0] = rest + lines[0];
      if (lines[0].length > maxLength) throw tooLarge(line + 1);
      rest = lines.pop() ?? "";
      for (const each of lines) yield* readLine(each);
    },
    *end() {
      yield* readLine(rest);
      if (open) warn(`${file}:${open.line}: the file was cut short here. It is read up to this line.`);
    },
  };
}

/** Without this, one missing brace would swallow the rest of the file and pass for a cut. */
function cannotContinue({ torn, parts }: Open, next: string): boolean {
  if (torn || next.startsWith(entryStart)) return true;
  return next.startsWith("{") && !/[[,:]$/.test(parts.findLast(Boolean) ?? "");
}

function wholeObject(text: string): JsonValue["value"] | undefined {
  const value = text.startsWith("{") && text.endsWith("}") && jsonIn(text);
  return isCollection(value) ? value : undefined;
}

/** Takes text into the open object, up to its closing brace or the end of the line. */
function scan(open: Open, text: string, from: number): number {
  let end = text.length;
  token.lastIndex = from;
  for (let found = token.exec(text); found && !open.torn; found = token.exec(text)) {
    if (found[0] === '"') open.torn = true;
    if (found[0] === "{") open.depth += 1;
    if (found[0] === "}") open.depth -= 1;
    if (open.depth > 0) continue;
    end = token.lastIndex;
    break;
  }
  open.parts.push(text.slice(from, end));
  open.length += end - from;
  return end;
}

function isDeeperThan(levels: number, value: object): boolean {
  if (levels === 0) return true;
  // It runs on every entry, so it copies nothing.
  if (Array.isArray(value)) return value.some((item) => nests(levels - 1, item));
  for (const key in value) if (nests(levels - 1, (value as JsonValue["value"])[key])) return true;
  return false;
}

function nests(levels: number, field: unknown): boolean {
  return isCollection(field) && isDeeperThan(levels, field);
}

function whyNoObject(text: string): string {
  if (text.includes("\0")) return "this is not a text file";
  return /^(---|[\w-]+:(\s|$))/.test(text)
    ? "this is YAML. Save a watch with -o json, and give a manifest a name that ends in .yaml."
    : "expected a JSON object, as in a journal, a recording or the output of kubectl get --watch -o json";
}
