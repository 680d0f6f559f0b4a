import type { Place } from "../../base/bad-file.ts";
import { type ByteSource, decode, nameOf } from "../../base/files/decode.ts";
import { jsonSplitter, type JsonValue } from "./json-values.ts";

export interface PlacedValue {
  value: JsonValue["value"];
  place: Place;
}

export interface Reading extends ByteSource {
  warn: (message: string) => void;
}

/** The JSON objects of a file, as they are read. */
export async function* readJsonFile(path: string, reading: Reading): AsyncIterable<PlacedValue> {
  const file = nameOf(path);
  const splitter = jsonSplitter(file, reading.warn);
  for await (const text of decode(path, reading))
    for (const { value, line } of splitter.push(text)) yield { value, place: { file, line } };
  for (const { value, line } of splitter.end()) yield { value, place: { file, line } };
}
