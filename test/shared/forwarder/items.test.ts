import fc from "fast-check";
import { expect, test } from "vitest";
import { pageReader } from "../../../shared/forwarder/watch/items.ts";

function read(text: string, chunkLength: number) {
  const items: string[] = [];
  const page = pageReader((item) => items.push(item));
  for (let at = 0; at < text.length; at += chunkLength) page.write(text.slice(at, at + chunkLength));
  return { items, rest: page.end() };
}

const awkward = fc.string({ unit: fc.constantFrom('"', "\\", ",", "[", "]", "{", "}", " ", "é", "🧶") });
const value = fc.oneof(fc.jsonValue(), fc.dictionary(awkward, fc.array(awkward)));

test("gives the items and the rest of any page, however it is indented, ordered and cut into chunks", () => {
  const layout = fc.record({
    indent: fc.nat(2),
    itemsFirst: fc.boolean(),
    chunk: fc.integer({ min: 1, max: 99 }),
  });
  fc.assert(
    fc.property(fc.array(value), fc.dictionary(awkward, value), layout, (items, metadata, how) => {
      const page = how.itemsFirst ? { items, metadata } : { metadata, items };
      const found = read(JSON.stringify(page, null, how.indent), how.chunk);

      expect(JSON.stringify(found.items.map((item) => JSON.parse(item)))).toBe(JSON.stringify(items));
      expect(JSON.stringify(JSON.parse(found.rest))).toBe(JSON.stringify({ ...page, items: [] }));
    }),
  );
});

test("a page that is cut short gives its whole items, and never passes for a whole page", () => {
  const text = JSON.stringify({ metadata: {}, items: [{ a: "]}" }, { b: [1] }] });

  for (let length = 0; length < text.length; length++) {
    const { items, rest } = read(text.slice(0, length), 5);
    expect(['{"a":"]}"}', '{"b":[1]}'].slice(0, items.length)).toEqual(items);
    expect(() => JSON.parse(rest)).toThrow(SyntaxError);
  }
});
