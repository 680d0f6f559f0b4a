import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonSplitter } from "../../../../shared/inspect/recording/json-values.ts";

function split(...pieces: string[]) {
  const warnings: string[] = [];
  const splitter = jsonSplitter("j.jsonl", (message) => warnings.push(message));
  const found = [...pieces.flatMap((piece) => [...splitter.push(piece)]), ...splitter.end()];
  return { values: found.map(({ value }) => value), lines: found.map(({ place }) => place.line), warnings };
}

const objects = [
  { version: 1, text: 'a } " \\ # // {' },
  { version: 1, list: [{ a: [] }, { b: {} }] },
];
const [first, second] = objects.map((object) => JSON.stringify(object)) as [string, string];
const pretty = objects.map((object) => JSON.stringify(object, null, 4));

const forms = {
  "JSON Lines": `${first}\n${second}\n`,
  "no last newline": `${first}\n${second}`,
  "carriage returns alone": `${first}\r${second}\r`,
  CRLF: `${first}\r\n${second}\r\n`,
  "joined files that kept their byte order marks": `\uFEFF${first}\n\uFEFF${second}\n`,
  "blank lines and comments": `# last night\n\n  ${first} // why?\n \t\n// later\n${second}\n# end`,
  "a Markdown fence": `\`\`\`json\n${first}\n${second}\n\`\`\`\n`,
  "kubectl's indented stream": `${pretty.join("\n")}\n`,
  "objects with nothing between them": pretty.join(""),
  "an indented array": JSON.stringify(objects, null, 1),
  "an array on one line": JSON.stringify(objects),
};

test.each(Object.entries(forms))("reads %s the same, wherever a chunk ends", (_, text) => {
  fc.assert(
    fc.property(fc.nat(text.length), (at) => {
      expect(split(text.slice(0, at), text.slice(at))).toMatchObject({ values: objects, warnings: [] });
    }),
  );
});

test("gives the line that each object starts on", () => {
  expect(split(`# note\n${pretty[0]}\n\n${second}`).lines).toEqual([2, 7]);
});

test.each([second, pretty[1]!])("a file that is cut anywhere is read up to there, with a warning", (last) => {
  for (let length = 1; length < last.length; length += 1) {
    expect(split(`${first}\n${last.slice(0, length)}`)).toMatchObject({
      values: [objects[0]],
      warnings: ["j.jsonl:2: the file was cut short here. It is read up to this line."],
    });
  }
});

test("a journal that went on after a crash loses only the line that was cut", () => {
  for (let length = 1; length < second.length; length += 1) {
    expect(split(`${first}\n${second.slice(0, length)}\n${first}\n`)).toMatchObject({
      values: [objects[0], objects[0]],
      warnings: ["j.jsonl:2: this line was cut short, and is left out."],
    });
  }
});

test.each([
  [`${first}\nhello\n`, "j.jsonl:2: expected a JSON object"],
  ["apiVersion: v1\n", "j.jsonl:1: this is YAML"],
  ["\u007FELF\0\0", "j.jsonl:1: this is not a text file"],
  [`${first}\n{\n "a": 1,\n "b" 2\n}`, "j.jsonl:4: not valid JSON"],
  [`{\n "a": {\n}\n${pretty[1]}`, "j.jsonl:1: not valid JSON: this object is never closed"],
  [`{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, "j.jsonl:1: values are nested more than 100 deep"],
])("refuses a bad file by its line and cause (%#)", (text, message) => {
  expect(() => split(text)).toThrow(message);
});

test("an error never quotes the file", () => {
  expect(() => split('{"password": hunter2}')).toThrow(/^j.jsonl:1: not valid JSON: unexpected text$/);
});

test("refuses an endless line once it passes the limit", () => {
  const splitter = jsonSplitter("j.jsonl", () => {});
  const mebibyte = "x".repeat(1024 * 1024);
  let pushed = 0;

  expect(() => {
    for (; pushed < 100; pushed += 1) Array.from(splitter.push(mebibyte));
  }).toThrow("j.jsonl:1: a line or an object is larger than 64 MiB");
  expect(pushed).toBe(64);
});
