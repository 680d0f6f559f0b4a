import { createHash, randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import type { Cell, Login, Query, Rows } from "./statements.ts";
import { Refusal } from "./world.ts";

// The server's side of the MySQL protocol: the 4.1 handshake, mysql_native_password and text results.
// mysql2 has one too, but it cannot send an SQLSTATE, and the client should not be tested against itself.

const capability = {
  longPassword: 1,
  withDatabase: 8,
  protocol41: 0x200,
  secureConnection: 0x8000,
  pluginAuth: 0x80000,
};
const command = { quit: 1, query: 3, ping: 14 };
const columnType = { longLong: 8, varString: 253 };
const utf8mb4 = 45;
const autocommit = 2;

type Part = Buffer | string;
const join = (...parts: Part[]): Buffer => Buffer.concat(parts.map((part) => Buffer.from(part)));

function integer(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntLE(value, 0, bytes);
  return buffer;
}

function withLength(cell: Cell): Buffer {
  const text = Buffer.from(String(cell));
  return join(
    text.length < 251 ? integer(text.length, 1) : join(Buffer.of(0xfc), integer(text.length, 2)),
    text,
  );
}

const ok = join(Buffer.of(0, 0, 0), integer(autocommit, 2), integer(0, 2));
const endOfRows = join(Buffer.of(0xfe), integer(0, 2), integer(autocommit, 2));

/** Serves one connection until the client leaves. */
export async function serveMysql(socket: Duplex, logIn: (login: Login) => Query): Promise<void> {
  const send = (sequence: number, payloads: Buffer[]): void => {
    const frames = payloads.map((body, index) =>
      join(integer(body.length, 3), integer((sequence + index) % 256, 1), body),
    );
    socket.write(Buffer.concat(frames));
  };
  const salt = Buffer.from(randomBytes(10).toString("hex"));
  let query: Query | undefined;

  send(0, [greeting(salt)]);
  for await (const { sequence, payload } of packets(socket)) {
    if (query && payload[0] === command.quit) break;
    try {
      const replies = query ? await answer(query, payload) : [ok];
      query ??= logIn(parseLogin(payload, salt));
      send(sequence + 1, replies);
    } catch (error) {
      const { errno, sqlState, message } =
        error instanceof Refusal ? error : new Refusal(4016, "Internal error");
      send(sequence + 1, [join(Buffer.of(0xff), integer(errno, 2), `#${sqlState}`, message)]);
      if (!query) socket.end();
    }
  }
}

async function* packets(socket: AsyncIterable<Buffer>): AsyncIterable<{ sequence: number; payload: Buffer }> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = join(pending, chunk);
    while (pending.length >= 4 && pending.length >= 4 + pending.readUIntLE(0, 3)) {
      const end = 4 + pending.readUIntLE(0, 3);
      yield { sequence: pending.readUInt8(3), payload: pending.subarray(4, end) };
      pending = pending.subarray(end);
    }
  }
}

function greeting(salt: Buffer): Buffer {
  const flags = integer(
    Object.values(capability).reduce((all, flag) => all | flag),
    4,
  );
  return join(
    join(Buffer.of(10), "5.7.25-OceanBase-stand-in\0", integer(1, 4), salt.subarray(0, 8), "\0"),
    join(flags.subarray(0, 2), integer(utf8mb4, 1), integer(autocommit, 2), flags.subarray(2)),
    join(integer(salt.length + 1, 1), Buffer.alloc(10), salt.subarray(8), "\0mysql_native_password\0"),
  );
}

function parseLogin(payload: Buffer, salt: Buffer): Login {
  const userStart = 32;
  const userEnd = payload.indexOf(0, userStart);
  const tokenEnd = userEnd + 2 + payload.readUInt8(userEnd + 1);
  const namesDatabase = (payload.readUInt32LE(0) & capability.withDatabase) !== 0;
  return {
    user: payload.toString("utf8", userStart, userEnd),
    database: namesDatabase ? payload.toString("utf8", tokenEnd, payload.indexOf(0, tokenEnd)) : undefined,
    knows: (password) => payload.subarray(userEnd + 2, tokenEnd).equals(tokenFor(password, salt)),
  };
}

function tokenFor(password: string, salt: Buffer): Uint8Array {
  if (password === "") return Buffer.alloc(0);
  const sha1 = (...parts: Part[]): Buffer =>
    createHash("sha1")
      .update(join(...parts))
      .digest();
  const mask = sha1(salt, sha1(sha1(password)));
  return sha1(password).map((byte, index) => byte ^ mask.readUInt8(index));
}

async function answer(query: Query, payload: Buffer): Promise<Buffer[]> {
  if (payload[0] === command.ping) return [ok];
  if (payload[0] !== command.query) throw new Refusal(1047, "Unknown command", "08S01");
  return resultSet(await query(payload.toString("utf8", 1)));
}

function resultSet(rows: Rows): Buffer[] {
  if (!rows?.[0]) return [ok];
  const columns = Object.entries(rows[0]).map(([name, cell]) =>
    join(
      ...["def", "", "", "", name, name].map(withLength),
      join(Buffer.of(12), integer(utf8mb4, 2), integer(255, 4)),
      join(Buffer.of(typeof cell === "number" ? columnType.longLong : columnType.varString), Buffer.alloc(5)),
    ),
  );
  const lines = rows.map((row) => join(...Object.values(row).map(withLength)));
  return [integer(columns.length, 1), ...columns, endOfRows, ...lines, endOfRows];
}
