import { expect, test } from "vitest";
import { JsonScanner, LineSplitter } from "../../../shared/base/json-stream.ts";

test("the scanner sees no punctuation inside a string, even one whose escape is cut between chunks", () => {
  const scanner = new JsonScanner();
  const signs: string[] = [];

  for (const text of ['{"a\\', "", '"},":[', "1,2]"])
    for (let at = scanner.next(text, 0); at < text.length; at = scanner.next(text, at + 1))
      signs.push(text.charAt(at));

  expect(signs.join("")).toBe("{[,]");
  expect(scanner).toMatchObject({ depth: 1, inString: false });
});

test("the limit on a line counts bytes, and starts again with each line", () => {
  const lines = new LineSplitter(1, () => new Error("too long"));
  const half = "é".repeat(256 * 1024);

  expect([half, `${half}\n${half}`, half].flatMap((text) => lines.push(text))).toEqual([half + half]);
  expect(() => lines.push("x")).toThrow("too long");
});
