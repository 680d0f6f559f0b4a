import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { dump as toYaml } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { BadFile } from "../../../../shared/base/bad-file.ts";
import { NotInFiles } from "../../../../shared/base/errors.ts";
import { documentsOf } from "../../../../shared/base/files/documents.ts";
import { readTextFiles } from "../../../../shared/base/files/text.ts";
import { readDump } from "../../../../shared/inspect/files/dump.ts";
import { coreEvents, nodes, pods, secrets, services } from "../../../../shared/kubernetes/resources.ts";

const pod = (name: string, metadata: object = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace: "shop", labels: { app: "cache" }, ...metadata },
  status: { phase: "Running", message: 'café }{ "# not a comment' },
});
const both = [pod("a"), pod("b")];
const list = (items: object[]) => ({ apiVersion: "v1", items, kind: "List" });
const json = (value: unknown) => `${JSON.stringify(value, null, 4)}\n`;
const yaml = toYaml(list(both));

const fromBytes = (content: string | Buffer) =>
  readDump(readTextFiles(["-"], { stdin: Readable.from([Buffer.from(content)]) }));
const fromTexts = (texts: string[], namespace?: string) =>
  readDump(
    texts.map((text, index) => ({ name: `file-${index}`, text })),
    namespace,
  );
const refusal = (content: string | Buffer) =>
  fromBytes(content).then(
    () => "accepted",
    (error: Error) => error.message,
  );

async function folderWith(files: Record<string, string>) {
  const folder = await mkdtemp(join(tmpdir(), "reknit-dump-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
  return folder;
}

describe("the same pods are read from", () => {
  const utf16 = (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const log =
    "==== START logs for container c of pod shop/a ====\n{ a: [ \0\nno newline==== END logs for container c of pod shop/a ====\n";
  const forms = {
    "a YAML List": yaml,
    "a JSON List": json(list(both)),
    "JSON indented with tabs": JSON.stringify(list(both), null, "\t"),
    "JSON with no indent": json(list(both)).replaceAll(/^ +/gm, ""),
    "JSON with comments": `// saved by hand\n${json(list(both)).replace("\n", "\n  // the pods\n")}`,
    "a JSON array": json(both),
    "a typed list": json({
      kind: "PodList",
      apiVersion: "v1",
      items: both.map(({ metadata, status }) => ({ metadata, status })),
    }),
    "nested Lists": json(list([list([pod("a")]), pod("b")])),
    "many documents, some empty": `# saved by hand\n\n---\n${toYaml(pod("b"))}---\n# nothing\n---\n${toYaml(pod("a"))}---\n`,
    "concatenated JSON": both.map(json).join("\n# next\n"),
    "JSON with nothing between": both.map((one) => JSON.stringify(one)).join(""),
    "JSON documents": both.map(json).join("---\n"),
    CRLF: yaml.replaceAll("\n", "\r\n"),
    "a UTF-8 BOM": `\uFEFF${json(list(both))}`,
    "files joined with their BOMs": both.map((one) => `\uFEFF---\n${toYaml(one)}`).join(""),
    "PowerShell's UTF-16": utf16(yaml),
    "big-endian UTF-16": utf16(json(list(both))).swap16(),
    "cluster-info dump's standard output": json(list([pod("a")])) + log + log + json(list([pod("b")])),
    "a file with other kinds": `${yaml}---\nkind: Kustomization\n---\n${toYaml({ ...pod("c"), apiVersion: "example.com/v1" })}`,
    "a file with repeats": json(list([...both, ...both])),
  };

  test.each(Object.entries(forms))("%s", async (_name, content) => {
    const { kubernetes } = await fromBytes(content);

    expect(await kubernetes.list(pods, {})).toEqual(both.map((one) => pods.schema.parse(one)));
  });
});

test("any text survives JSON, however the values are joined", async () => {
  const messages = fc.array(
    fc.string({
      unit: fc.oneof(fc.constantFrom(...'{}"\\#\n -'.split("")), fc.string({ unit: "binary", maxLength: 1 })),
    }),
    { minLength: 1 },
  );
  const property = fc.asyncProperty(messages, fc.constantFrom("", "\n", "\r\n"), async (texts, between) => {
    const written = texts.map((message, index) =>
      JSON.stringify({ ...pod(`p${10 + index}`), status: { message } }),
    );
    const found = await (await fromTexts([written.join(between)])).kubernetes.list(pods, {});
    expect(found.map(({ status }) => status.message)).toEqual(texts);
  });
  await fc.assert(property, { numRuns: 300 });
});

test("reads a hand-written manifest, with anchors, nulls and an unquoted time", async () => {
  const { kubernetes } = await fromBytes(`
kind: Pod
metadata:
  name: a
  creationTimestamp: 2026-01-01T00:00:00Z
  annotations:
  labels: { <<: &base { app: cache }, role: x }
status:
---
kind: Pod
metadata: { generateName: job- }
`);

  expect(await kubernetes.list(pods, { namespace: "default" })).toMatchObject([
    {
      metadata: {
        namespace: "default",
        creationTimestamp: "2026-01-01T00:00:00Z",
        labels: { app: "cache", role: "x" },
      },
    },
  ]);
});

test("puts an object with no namespace in the one given, or else in the only one named", async () => {
  const texts = [json(pod("a", { namespace: undefined })), json(pod("b"))];
  const namespaceOfPod = async (namespace?: string) =>
    (await (await fromTexts(texts, namespace)).kubernetes.get(pods, { name: "a" }))?.metadata.namespace;

  expect([await namespaceOfPod(), await namespaceOfPod("other")]).toEqual(["shop", "other"]);
});

test("keeps the newer of two copies, in either order", async () => {
  const copies = ["9", "10"].map((resourceVersion) => json(pod("a", { resourceVersion })));
  for (const texts of [copies, copies.toReversed()]) {
    const { kubernetes } = await fromTexts(texts);
    expect(await kubernetes.list(pods, {})).toMatchObject([{ metadata: { resourceVersion: "10" } }]);
  }
});

test("lists by namespace, label and field", async () => {
  const event = (name: string) => ({ kind: "Event", metadata: { name }, involvedObject: { name } });
  const others = [
    pod("b", { labels: { app: "cache", x: "1" } }),
    pod("c", { labels: {} }),
    pod("d", { namespace: "bank" }),
  ];
  const { kubernetes } = await fromTexts([json([pod("a"), ...others, event("a"), event("b")])], "shop");
  const selector = {
    matchLabels: { app: "cache" },
    matchExpressions: [{ key: "x", operator: "DoesNotExist" as const }],
  };

  expect(await kubernetes.list(pods, { namespace: "shop", selector })).toMatchObject([
    { metadata: { name: "a" } },
  ]);
  expect(
    await kubernetes.list(coreEvents, { namespace: "shop", fields: { "involvedObject.name": "b" } }),
  ).toMatchObject([{ metadata: { name: "b" } }]);
});

describe("what files cannot show", () => {
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web", namespace: "bank" },
    spec: {},
  };

  test("is a kind that they leave out, a connection, and any write", async () => {
    const { kubernetes } = await fromBytes(yaml);

    await expect(kubernetes.list(services, { namespace: "shop" })).rejects.toThrow(NotInFiles);
    await expect(kubernetes.list(nodes, {})).rejects.toThrow(NotInFiles);
    await expect(kubernetes.patch(pods, { namespace: "shop", name: "a" }, {})).rejects.toThrow(NotInFiles);
    expect(() => kubernetes.connect({ namespace: "shop", name: "a" }, 6379)).toThrow(NotInFiles);
  });

  test("is a kind that was dumped only for another namespace", async () => {
    const apart = await fromTexts([yaml, json(service)]);
    const together = await fromTexts([json(list([...both, service]))]);

    await expect(apart.kubernetes.list(services, { namespace: "shop" })).rejects.toThrow(NotInFiles);
    expect(await together.kubernetes.list(services, { namespace: "shop" })).toEqual([]);
  });

  test("is a Secret's values, though its keys are known", async () => {
    const dump = await fromBytes(
      json({ kind: "Secret", metadata: { name: "s" }, data: { a: "eA==" }, stringData: { b: 1 } }),
    );

    await expect(dump.kubernetes.get(secrets, { namespace: "default", name: "s" })).rejects.toThrow(
      NotInFiles,
    );
    expect(await dump.secretKeys("default", "s")).toEqual(["a", "b"]);
  });
});

test("reads a cluster-info dump folder, where an empty list means that there are none", async () => {
  const folder = await folderWith({
    "nodes.json": json({ kind: "NodeList", apiVersion: "v1", items: [{ metadata: { name: "n1" } }] }),
    "shop/pods.json": json({ kind: "PodList", apiVersion: "v1", items: both }),
    "shop/services.json": json({ kind: "ServiceList", apiVersion: "v1", items: null }),
    "shop/a/logs.txt": "{ not: [ yaml",
    "shop/._pods.json": "\0 left by macOS",
  });
  const { kubernetes } = await readDump(readTextFiles([folder]));

  expect(await kubernetes.list(pods, { namespace: "shop" })).toHaveLength(2);
  expect(await kubernetes.list(nodes, {})).toHaveLength(1);
  expect(await kubernetes.list(services, { namespace: "shop" })).toEqual([]);
});

describe("a bad file gets its name, line and cause", () => {
  const bomb = Array.from(
    { length: 30 },
    (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}, *a${level}]`,
  );
  test.each([
    [
      "bad indentation",
      "kind: Pod\nmetadata:\n  name: a\n name: b\n",
      ":4: not valid YAML or JSON: bad indentation",
    ],
    [
      "a fault in a later JSON value",
      `${JSON.stringify(pod("a"))}\n\n{\n"kind": "Pod"\n"x": 1}`,
      ":5: not valid YAML or JSON",
    ],
    ["JSON cut short", '{\n"items": [{"a": "b', "ends inside a value"],
    ["a List cut short", yaml.replace("kind: List", ""), ":1: this list has no kind"],
    ["documents joined with no ---", "kind: Pod\nkind: Pod\n", ":2: a key appears twice"],
    ["kubectl's table", "\nNAME READY\na    1/1\n", ":2: this is not a Kubernetes object"],
    [
      "a bad field",
      "kind: List\nitems:\n- kind: Pod\n  metadata: {name: a}\n- kind: Pod\n  metadata: {name: b, labels: {v: 1}}\n",
      ":5: Pod has a bad metadata.labels.v",
    ],
    ["a kind in the wrong case", "kind: pod\n", ":1: the kind must be spelt Pod"],
    ["a kind with a stray space", 'kind: "Pod "\n', ":1: the kind must be spelt Pod"],
    ["a kind after a no-break space", "kind:\u00A0Pod\nspec: {}\n", ":1: a no-break space"],
    ["no name", "---\nkind: Service\nspec: {}\n", ":2: Service has a bad metadata"],
    ["nothing", "\n# no objects\n", ": there is nothing in it"],
    ["an archive", Buffer.from([0x1f, 0x8b, 8, 0]), "not a text file"],
    ["deep nesting", "[".repeat(100_000), "nested more than 100 deep"],
    ["an alias of itself", "kind: Pod\nspec: &a [*a]\n", "nested more than 100 deep"],
    ["an alias bomb", ["a0: &a0 [x]", ...bomb].join("\n"), "aliases expand to more than 1,000,000 values"],
  ])("%s", async (_name, content, expected) => {
    const message = await refusal(content);

    expect(message).toMatch(/^standard input/);
    expect(message).toContain(expected);
  });

  test.each([
    "*hunter2",
    "!hunter2 x",
    "!hunter2!x y",
    '"hunter2',
    "[hunter2",
    "hunter2: x: y",
    "@hunter2",
    '"hunter2\\q"',
    "!!int hunter2",
  ])("without quoting the Secret %s", async (value) => {
    const message = await refusal(`kind: Secret\nmetadata: {name: s}\nstringData:\n  password: ${value}\n`);

    expect(message).toMatch(/^standard input:\d/);
    expect(message).not.toContain("hunter2");
  });

  test("when it is missing, or a folder with nothing to read", async () => {
    const folder = await folderWith({ "notes.txt": "" });

    await expect(readDump(readTextFiles([join(folder, "x.yaml")]))).rejects.toThrow(
      /x\.yaml: no such file or directory$/,
    );
    await expect(readDump(readTextFiles([folder]))).rejects.toThrow("holds no .json");
  });

  test("when it has too many values", () => {
    const file = { name: "dense.json", text: JSON.stringify(Array.from({ length: 2000 }, () => ({}))) };

    expect(() => [...documentsOf(file, { maxValues: 1000 })]).toThrow(
      "dense.json:1: it has more than 1,000 keys and values",
    );
  });

  test("when it is too large, without reading to the end", async () => {
    async function* endless() {
      for (;;) yield Buffer.alloc(65_536, " ");
    }
    const reading = readDump(readTextFiles(["-"], { stdin: endless(), maxMebibytes: 1 }));

    await expect(reading).rejects.toThrow(BadFile);
    await expect(reading).rejects.toThrow("larger than 1 MiB");
  });
});

test("the limit on aliases is no limit on a large file that has none", async () => {
  const { kubernetes } = await fromBytes(
    JSON.stringify({ ...pod("a"), numbers: Array.from({ length: 1_100_000 }, () => 1) }),
  );

  expect(await kubernetes.list(pods, {})).toHaveLength(1);
});
