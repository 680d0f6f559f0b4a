import yaml, { type LoadOptions, type Type, YAMLException } from "js-yaml";
import { BadFile } from "../bad-file.ts";
import { isCollection } from "../json.ts";
import { type Piece, piecesOf } from "./pieces.ts";
import type { TextFile } from "./text.ts";

const limits = { depth: 100, values: 15_000_000, aliasedValues: 1_000_000 };
const tooDeep = `values are nested more than ${limits.depth} deep`;
// A function, since the first use of a locale takes Node over 10 ms.
const tooManyAliases = (): string =>
  `aliases expand to more than ${limits.aliasedValues.toLocaleString("en")} values`;

// The default schema would turn an unquoted time into a Date.
const { merge, binary } = (yaml as unknown as { types: Record<"merge" | "binary", Type> }).types;
const schema = yaml.CORE_SCHEMA.extend({ implicit: [merge], explicit: [binary] });

export interface Document {
  value: unknown;
  line: number;
  /** Where a mapping of this document starts, if it has a `kind` or `metadata`. */
  lineOf(mapping: unknown): number | undefined;
}

export interface DocumentOptions {
  maxValues?: number;
  /** A repeated key is otherwise refused. */
  lastKeyWins?: boolean;
}

/** The YAML or JSON documents of a file, leaving out empty ones. As in Kubernetes, a null field is an absent one. */
export function* documentsOf(
  file: TextFile,
  { maxValues = limits.values, lastKeyWins = false }: DocumentOptions = {},
): Iterable<Document> {
  const { name } = file;
  const budget = { values: limits.aliasedValues, written: 0, maxWritten: maxValues };
  for (const piece of piecesOf(file)) {
    for (const document of parse(name, piece, budget, lastKeyWins)) {
      const fault = dropNulls(document.value, 0, budget);
      if (fault) throw new BadFile({ file: name, line: document.line }, fault);
      yield document;
    }
  }
}

interface Budget {
  /** How many more values aliases may add. Parsing a value adds one and visiting it takes one, so only repeats cost. */
  values: number;
  /** Values parsed so far. A file of tiny values could fill the heap while it is under the limit on bytes. */
  written: number;
  maxWritten: number;
}

function parse(file: string, { text, firstLine }: Piece, budget: Budget, lastKeyWins: boolean): Document[] {
  const documents: Document[] = [];
  const lines = new Map<unknown, number>();
  const open: number[] = [];
  const options: LoadOptions & Record<"maxDepth" | "maxTotalMergeKeys", number> = {
    schema,
    json: lastKeyWins,
    maxDepth: limits.depth,
    maxTotalMergeKeys: limits.aliasedValues,
    listener(event, state) {
      if (event === "open") return void open.push(firstLine + state.line);
      const line = open.pop() ?? firstLine;
      const value: unknown = state.result;
      budget.values += 1;
      budget.written += 1;
      if (budget.written > budget.maxWritten)
        throw new BadFile(
          { file, line },
          `it has more than ${budget.maxWritten.toLocaleString("en")} keys and values`,
        );
      if (isCollection(value) && ("kind" in value || "metadata" in value)) lines.set(value, line);
      if (open.length === 0 && value !== null) documents.push({ value, line, lineOf: (at) => lines.get(at) });
    },
  };
  try {
    yaml.loadAll(text, null, options);
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Text that is copied from a web page may hold these. The parser fails only further on.
    const pasted = text
      .split("\n", error.mark.line + 1)
      .findLastIndex((line) => /^ *\u00A0|^[ \w-]+:\u00A0/.test(line));
    if (pasted >= 0)
      throw new BadFile(
        { file, line: firstLine + pasted },
        "a no-break space stands where YAML needs a plain one",
      );
    throw new BadFile({ file, line: firstLine + error.mark.line }, causeOf(error.reason));
  }
}

function causeOf(reason: string): string {
  if (reason.includes("maxDepth")) return tooDeep;
  if (reason.includes("maxTotalMergeKeys")) return tooManyAliases();
  if (reason.startsWith("null byte")) return "this is not a text file";
  if (reason.startsWith("unexpected end of the stream"))
    return "the file ends inside a value. Was it cut short?";
  if (reason === "duplicated mapping key")
    return "a key appears twice. If two documents were joined, put a line of --- between them.";
  // These quote the file, and an unquoted password that starts with *, & or ! ends up in them.
  if (/\b(alias|anchor|tag)\b/.test(reason))
    return "not a valid YAML alias, anchor or tag. Quote a value that starts with *, & or !.";
  return `not valid YAML or JSON: ${reason}`;
}

/** Deletes null fields, visiting a value as often as aliases repeat it. Returns the message of a limit that it exceeds. */
function dropNulls(value: unknown, depth: number, budget: Budget): string | undefined {
  budget.values -= 1;
  if (budget.values < 0) return tooManyAliases();
  if (!isCollection(value) || ArrayBuffer.isView(value)) return undefined;
  if (depth > limits.depth) return tooDeep;
  const isList = Array.isArray(value);
  for (const key of Object.keys(value)) {
    if (value[key] === null && !isList) delete value[key];
    const fault = dropNulls(value[key], depth + 1, budget);
    if (fault) return fault;
  }
  return undefined;
}
