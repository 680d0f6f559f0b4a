/** etcd stores at most 1.5 MiB an object by default, and its JSON is a few times that at worst. */
const maxLineBytes = 16 * 1024 * 1024;

const newline = 0x0a;

/** Reading it again would fail again, so the watch has to start afresh from a list. */
export class UnreadableLine extends Error {
  override name = "UnreadableLine";
}

/** Whole lines only: a last one that was cut short is dropped, and the next watch gets it again. */
export async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncIterable<string> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const found = chunk.indexOf(newline, start);
      const end = found === -1 ? chunk.length : found;
      parts.push(chunk.subarray(start, end));
      size += end - start;
      if (size > maxLineBytes) throw new UnreadableLine("A watch event is larger than 16 MiB.");
      if (found === -1) break;
      const line = Buffer.concat(parts).toString().trim();
      [parts, size, start] = [[], 0, end + 1];
      if (line) yield line;
    }
  }
}
