const quote = 0x22;
const backslash = 0x5c;
const comma = 0x2c;
const openList = 0x5b;
const closeList = 0x5d;
const openObject = 0x7b;
const closeObject = 0x7d;

/** A page's items lie within the page and its one list. */
const itemDepth = 2;

export interface PageReader {
  write(chunk: Buffer): void;
  /** The page's JSON, with an empty list where its items were. */
  end(): string;
}

/**
 * Cuts the JSON of each item out of a page as it arrives. Parsed whole, a page outlives several collections of young
 * garbage, and fills the old heap. It only finds where values end: judging them is left to `JSON.parse`.
 */
export function pageReader(take: (item: string) => void): PageReader {
  const rest: Buffer[] = [];
  let item: Buffer[] | undefined;
  let depth = 0;
  let inString = false;
  /** 1 if the last chunk ended on a backslash, whose other half starts this one. */
  let escaped = 0;

  /** Whether a byte outside any string opens the list, or ends one of its items. */
  function isBoundary(byte: number | undefined): boolean {
    if (byte === openList || byte === openObject) return ++depth === itemDepth && byte === openList;
    if (byte === closeList || byte === closeObject) return depth-- === itemDepth && item !== undefined;
    return byte === comma && depth === itemDepth && item !== undefined;
  }

  function cut(before: Buffer, boundary: Buffer): void {
    (item ?? rest).push(before);
    const text = item && Buffer.concat(item).toString().trim();
    if (boundary[0] !== comma) rest.push(Buffer.from(boundary));
    item = depth === itemDepth ? [] : undefined;
    if (text) take(text);
  }

  return {
    write(chunk) {
      let start = 0;
      let at = escaped;
      for (; at < chunk.length; at++) {
        if (inString) {
          at = endOfString(chunk, at);
          if (at >= chunk.length) break;
          inString = false;
        } else if (chunk[at] === quote) inString = true;
        else if (isBoundary(chunk[at])) {
          cut(chunk.subarray(start, at), chunk.subarray(at, at + 1));
          start = at + 1;
        }
      }
      escaped = at - chunk.length;
      (item ?? rest).push(chunk.subarray(start));
    },
    end: () => Buffer.concat(rest).toString(),
  };
}

/** Where the closing quote is, or where the string goes on past the chunk. */
function endOfString(chunk: Buffer, from: number): number {
  const { length } = chunk;
  let at = from;
  while (at < length && chunk[at] !== quote) at += chunk[at] === backslash ? 2 : 1;
  return at;
}
