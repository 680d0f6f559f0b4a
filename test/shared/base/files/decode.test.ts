import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readTextFiles } from "../../../../shared/base/files/text.ts";
import { readDump } from "../../../../shared/inspect/files/dump.ts";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { saved } from "../../../cli/reknit.ts";

const yaml = "kind: Pod\nmetadata: { name: a }\n";

async function podsIn(...reading: Parameters<typeof readTextFiles>) {
  const { kubernetes } = await readDump(readTextFiles(...reading));
  return (await kubernetes.list(pods, {})).map(({ metadata }) => metadata.name);
}

test.each([
  ["attached.yaml.gz", gzipSync(yaml)],
  ["ATTACHED.YAML.GZ", gzipSync(Buffer.from(`\uFEFF${yaml}`, "utf16le"))],
  ["from-a-chat.yaml", `\`\`\`yaml\r\n${yaml}\`\`\`\r\n`],
  ["from-a-chat.json", '```json\n{"kind":"Pod","metadata":{"name":"a"}}\n```'],
])("a dump is read from %s, as a journal is", async (name, content) => {
  expect(await podsIn([await saved(name, content)])).toEqual(["a"]);
});

test("the limit on size counts what a gzipped file holds", async () => {
  const path = await saved("large.yaml.gz", gzipSync(yaml + "\n".repeat(2 ** 20)));

  await expect(podsIn([path], { maxMebibytes: 1 })).rejects.toThrow(/larger than 1 MiB\.$/);
});

test.each([
  ['{"version":1,"kind":"plan","site":"paris"}', "this is a journal. Give it to reknit replay."],
  ['{"type":"ADDED","object":{"kind":"Pod"}}', "this is a watch stream. Give it to reknit replay."],
  ["kind: Lsit\nitems: [{ kind: Pod }]", "it has items, so its kind must be List"],
])("%s does not pass for a site with no fault", async (text, cause) => {
  await expect(podsIn(["-"], { stdin: Readable.from([Buffer.from(text)]) })).rejects.toThrow(
    `standard input:1: ${cause}`,
  );
});
