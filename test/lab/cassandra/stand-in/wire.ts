// The notations of Cassandra's native protocol, version 4.

export const opcodes = {
  error: 0x00,
  startup: 0x01,
  ready: 0x02,
  authenticate: 0x03,
  options: 0x05,
  supported: 0x06,
  query: 0x07,
  result: 0x08,
  register: 0x0b,
  authResponse: 0x0f,
  authSuccess: 0x10,
} as const;

export const errorCodes = {
  protocol: 0x000a,
  credentials: 0x0100,
  syntax: 0x2000,
  unauthorized: 0x2100,
  invalid: 0x2200,
} as const;

export const headerBytes = 9;

export interface Message {
  opcode: number;
  body: Buffer;
}

export type ColumnType = "text" | "int" | "uuid" | "inet" | "set<text>";
export type Cell = string | number | string[] | null | undefined;

function integer(value: number, size: number): Buffer {
  const buffer = Buffer.alloc(size);
  buffer.writeIntBE(value, 0, size);
  return buffer;
}

export const int = (value: number): Buffer => integer(value, 4);
export const short = (value: number): Buffer => integer(value, 2);
export const string = (text: string): Buffer =>
  Buffer.concat([short(Buffer.byteLength(text)), Buffer.from(text)]);
const bytes = (value: Buffer): Buffer => Buffer.concat([int(value.length), value]);

export function message(opcode: number, ...parts: Buffer[]): Message {
  return { opcode, body: Buffer.concat(parts) };
}

export function failure(code: number, text: string): Message {
  return message(opcodes.error, int(code), string(text));
}

export function responseFrame(version: number, stream: number, { opcode, body }: Message): Buffer {
  return Buffer.concat([Buffer.of(0x80 | version, 0), short(stream), Buffer.of(opcode), bytes(body)]);
}

/** A [long string] or [bytes] at the start of a body. */
export function leadingText(body: Buffer): string {
  return body.toString("utf8", 4, 4 + body.readInt32BE());
}

const typeIds: Record<ColumnType, number[]> = {
  text: [0x0d],
  int: [0x09],
  uuid: [0x0c],
  inet: [0x10],
  "set<text>": [0x22, 0x0d],
};

export function rows(
  keyspace: string,
  table: string,
  columns: [string, ColumnType][],
  found: Record<string, Cell>[],
): Message {
  const [kindRows, oneTable] = [int(2), int(1)];
  const specs = columns.flatMap(([name, type]) => [string(name), ...typeIds[type].map(short)]);
  const cells = found.flatMap((row) => columns.map(([name, type]) => cell(type, row[name])));
  const metadata = [oneTable, int(columns.length), string(keyspace), string(table), ...specs];
  return message(opcodes.result, kindRows, ...metadata, int(found.length), ...cells);
}

function cell(type: ColumnType, value: Cell): Buffer {
  if (value === null || value === undefined) return int(-1);
  if (typeof value === "number") return bytes(int(value));
  if (Array.isArray(value))
    return bytes(Buffer.concat([int(value.length), ...value.map((item) => cell("text", item))]));
  if (type === "uuid") return bytes(Buffer.from(value.replaceAll("-", ""), "hex"));
  return bytes(type === "inet" ? Buffer.from(value.split(".").map(Number)) : Buffer.from(value));
}
