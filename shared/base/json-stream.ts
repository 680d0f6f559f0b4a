// Cuts up JSON that arrives in chunks, for the API server's replies and for files. Nothing here judges
// the text: that is left to `JSON.parse`, which is many times faster than a parser that streams.

/** Finds the punctuation that stands outside strings. A string may go on in the next chunk. */
export class JsonScanner {
  /** How many objects are open. */
  depth = 0;
  inString = false;
  /** 1 if the last chunk ended on a backslash, so that this one starts with an escaped character. */
  #skip = 0;

  /** The index of the next brace, bracket, comma or `#`, or else the length of the text. */
  next(text: string, from: number): number {
    let at = from + this.#skip;
    for (; at < text.length; at++) {
      const sign = text.charAt(at);
      if (this.inString) {
        if (sign === "\\") at++;
        // JSON has no line break in a string, so a missing quote spoils only its own line.
        else if (sign === '"' || sign === "\n") this.inString = false;
      } else if (sign === '"') this.inString = true;
      else if (sign !== " " && "{}[],#".includes(sign)) break;
    }
    this.#skip = Math.max(at - text.length, 0);
    if (text[at] === "{") this.depth += 1;
    if (text[at] === "}") this.depth -= 1;
    return at - this.#skip;
  }
}

/** Gives whole lines, and holds back the last until its end arrives. */
export class LineSplitter {
  rest = "";
  #restBytes = 0;
  readonly #maxBytes: number;
  readonly #tooLong: () => Error;

  constructor(maxMebibytes: number, tooLong: () => Error) {
    this.#maxBytes = maxMebibytes * 1024 * 1024;
    this.#tooLong = tooLong;
  }

  push(text: string): string[] {
    const [first = "", ...others] = text.split("\n");
    this.#restBytes += Buffer.byteLength(first);
    if (this.#restBytes > this.#maxBytes) throw this.#tooLong();
    const lines = [this.rest + first, ...others];
    this.rest = lines.pop() ?? "";
    if (lines.length > 0) this.#restBytes = Buffer.byteLength(this.rest);
    return lines;
  }
}
