import { isDeepStrictEqual } from "node:util";
import { rankIndexes } from "../../../shared/adapters/aws/table.ts";

type Item = Record<string, { S?: string; N?: string; B?: string }>;

type Input = { Key?: Item; Item?: Item; ConsistentRead?: boolean };
type Output = { Item?: Item; Items?: Item[]; Attributes?: Item; __type?: string };

/** By DynamoDB's rules for strings, numbers and binaries, which are all that the table holds. */
function sizeOf(item: Item = {}) {
  return Object.entries(item).reduce((sum, [name, { S = "", N, B = "" }]) => {
    const number = N === undefined ? 0 : Math.ceil(N.replace(/\D/g, "").length / 2) + 1;
    return sum + name.length + Buffer.byteLength(S) + Buffer.byteLength(B, "base64") + number;
  }, 0);
}

/** AWS states this for an index entry's storage only. It is counted for writes too, which can only err high. */
const entryOverhead = 100;

const writeUnits = (item?: Item, overhead = 0) => Math.max(Math.ceil((sizeOf(item) + overhead) / 1024), 1);

/** The indexes project every attribute. An entry whose key changes is deleted and written anew, and both are charged. */
function indexUnits(before?: Item, after?: Item) {
  if (isDeepStrictEqual(before, after)) return 0;
  return Object.keys(rankIndexes).reduce((sum, partition) => {
    const entries = [before, after]
      .filter((item) => item?.[partition] && item["rank"])
      .map((item) => writeUnits(item, entryOverhead));
    const inPlace = entries.length === 2 && before!["rank"]!.S === after!["rank"]!.S;
    return sum + (inPlace ? Math.max(...entries) : entries.reduce((a, b) => a + b, 0));
  }, 0);
}

/** Prices each call in request units. It must see every write, since a write is charged by what it replaces too. */
export function dynamoUnits() {
  const items = new Map<string, Item | undefined>();
  return (operation: string, input: Input, output: Output) => {
    if (operation === "GetItem" || operation === "Query") {
      const bytes = (output.Items ?? [output.Item]).reduce((sum: number, item) => sum + sizeOf(item), 0);
      return { readUnits: Math.max(Math.ceil(bytes / 4096), 1) / (input.ConsistentRead ? 1 : 2) };
    }
    const { pk, sk } = (input.Key ?? input.Item)!;
    const id = `${pk!.S} ${sk!.S}`;
    const before = items.get(id);
    // A write whose condition fails is charged as well.
    if (output["__type"]) return { writeUnits: Math.max(writeUnits(before), writeUnits(input.Item)) };
    const after = input.Item ?? output.Attributes;
    items.set(id, after);
    return {
      writeUnits: Math.max(writeUnits(before), writeUnits(after)),
      indexUnits: indexUnits(before, after),
      storedBytes: before ? 0 : sizeOf(after),
    };
  };
}
