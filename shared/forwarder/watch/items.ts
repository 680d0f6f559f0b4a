import { JsonScanner } from "../../base/json-stream.ts";

export interface PageReader {
  write(text: string): void;
  /** The page's JSON, with an empty list where its items were. */
  end(): string;
}

/**
 * Cuts the JSON of each item out of a page of a list, as it arrives. A page that is parsed whole lives long enough
 * to reach V8's old heap, and the forwarder's memory then grows with the size of the site.
 */
export function pageReader(take: (item: string) => void): PageReader {
  const scanner = new JsonScanner();
  let rest = "";
  /** The text of the current item so far. Undefined outside the list. */
  let item: string | undefined;
  let openLists = 0;

  /** Whether this sign opens the page's list, or ends one of its items. */
  function isBoundary(sign: string): boolean {
    if (scanner.depth !== 1) return false;
    if (sign === "[") return ++openLists === 1;
    if (sign === "]") return --openLists === 0;
    return sign === "," && openLists === 1;
  }

  function append(text: string): void {
    if (item === undefined) rest += text;
    else item += text;
  }

  return {
    write(text) {
      let start = 0;
      for (let at = scanner.next(text, 0); at < text.length; at = scanner.next(text, at + 1)) {
        const sign = text.charAt(at);
        if (!isBoundary(sign)) continue;
        append(text.slice(start, at));
        if (item?.trim()) take(item);
        if (sign !== ",") rest += sign;
        item = sign === "]" ? undefined : "";
        start = at + 1;
      }
      append(text.slice(start));
    },
    end: () => rest,
  };
}
