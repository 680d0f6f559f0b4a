import { createReadStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { createGunzip } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { BadFile } from "../bad-file.ts";
import { messageOf } from "../errors.ts";

export interface ByteSource {
  /** What `-` stands for. */
  stdin?: AsyncIterable<Buffer>;
  /** Told the size of each piece, as it is on disk. */
  onBytes?: (count: number) => void;
}

export function nameOf(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** The text of a file, of a gzipped one, or of `-`, as it is read. A byte order mark chooses the encoding. */
export async function* decode(path: string, { stdin, onBytes }: ByteSource): AsyncIterable<string> {
  const stored: AsyncIterable<Buffer> = path === "-" ? (stdin ?? process.stdin) : createReadStream(path);
  const bytes: AsyncIterable<Buffer> = /\.gz$/i.test(path)
    ? pipeline(stored, createGunzip(), () => {})
    : stored;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let counted = 0;
  try {
    for await (const chunk of bytes) {
      const { bytesRead = counted + chunk.length } = stored as { bytesRead?: number };
      onBytes?.(bytesRead - counted);
      counted = bytesRead;
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The same for a small file that is needed at once. */
export function decodeSync(path: string): string {
  try {
    const bytes = readFileSync(path);
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8").decode(bytes);
  } catch (error) {
    const isFolder = (error as NodeJS.ErrnoException).code === "EISDIR";
    throw isFolder ? new BadFile({ file: path }, "this is a folder") : unreadable(path, error);
  }
}

export function unreadable(path: string, error: unknown): BadFile {
  const { errno = 0, syscall, code } = error as NodeJS.ErrnoException;
  const file = nameOf(path);
  if (code === "EISDIR")
    return new BadFile({ file }, "this is a folder. Name the files in it, oldest first.");
  // Only a system call's errno is in the map. zlib uses the same numbers for other things.
  const plainWords = syscall && getSystemErrorMap().get(errno)?.[1];
  return new BadFile({ file }, plainWords ?? messageOf(error));
}
