import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import yaml from "js-yaml";
import { describe, expect, test } from "vitest";
import { entriesInFiles } from "../../../cli/replay/files.ts";
import type { Entry } from "../../../shared/inspect/recording/format.ts";
import { type Filter, passesFilter } from "../../../shared/inspect/replay/filter.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { jsonLines, redisJournal } from "../../shared/inspect/replay/journals.ts";
import { reknit, saved } from "../reknit.ts";

async function read(...paths: string[]) {
  const entries: Entry[] = [];
  const undescribed: string[] = [];
  const options = {
    site: "paris",
    namespace: "default",
    warn() {},
    onUndescribed: (name: string) => undescribed.push(name),
  };
  for await (const { entry } of entriesInFiles(paths, options)) entries.push(entry);
  const told = entries.map((entry) =>
    entry.kind === "event" ? `${entry.name} ${entry.event.type} ${entry.event.reason}` : "",
  );
  return { entries, told, undescribed };
}

const journal = await redisJournal("Plus de place sur le nœud 🧶");
const text = jsonLines(journal);

test.each([
  ["notepad.jsonl", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["powershell.jsonl", Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["rotated.jsonl.gz", gzipSync(text)],
  ["jq-slurped.json", JSON.stringify(journal, null, 2)],
])("%s reads as the clean journal does", async (name, content) => {
  expect((await read(await saved(name, content))).entries).toEqual(journal);
});

test.each([
  ['{"version":1,"kind":"plan"}', "bad.jsonl:1: the entry has a bad time"],
  ['\n{"level":"info"}', "bad.jsonl:2: this is no journal entry"],
  ['{"type":"ADDED","object":{"kind":"Pod","metadata":{}}}', "bad.jsonl:1: the Pod has a bad metadata.name"],
])("%s is refused with its place", async (content, message) => {
  await expect(read(await saved("bad.jsonl", content))).rejects.toThrow(message);
});

test.each<[Filter, number]>([
  [{ clusters: [{ name: "other" }, { name: "cache", namespace: "shop" }] }, 6],
  [{ clusters: [{ name: "cache", site: "paris" }] }, 0],
  [{ namespace: "other" }, 0],
  [{ types: ["dev.reknit.pod.deleted"] }, 1],
  [{ since: new Date("2026-01-01T00:02:01Z") }, 4],
  [{ until: new Date("2026-01-01T00:02:01Z") }, 3],
])("the filter %j lets %i passes through", (filter, count) => {
  expect(journal.filter((entry) => entry.kind === "plan" && passesFilter(entry, filter))).toHaveLength(count);
});

test("a resync of several clusters is an event of each", async () => {
  const key = { site: "paris", namespace: "shop", name: "cache" };
  const event = newEvent("cluster-changed", key, { reason: "Resync", others: ["shop/orders"] });

  const { entries } = await read(await saved("resync.json", JSON.stringify(event)));

  expect(entries.map(({ name }) => name)).toEqual(["cache", "orders"]);
});

describe("a real watch stream of a drained sentinel", async () => {
  const fixture = "test/shared/forwarder/fixtures/sentinel-drained.jsonl";
  const changes = (await readFile(fixture, "utf8"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const group = (app: string) => ({ selector: { matchLabels: { app } } });
  const spec = {
    redisSentinel: { masterName: "mymaster", redis: group("redis"), sentinel: group("sentinel") },
  };
  const cluster = {
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "cache" },
    spec,
  };

  test("with no StatefulCluster goes by workloads, and says so once", async () => {
    const { told, undescribed } = await read(fixture);

    expect(told[0]).toBe("sentinel dev.reknit.sentinel.evicted Evicted");
    expect(told).toContain("sentinel dev.reknit.pod.deleted Deleted");
    expect(undescribed).toEqual(["default"]);
  });

  test.each([
    ["kubectl's stream", changes.map((change) => JSON.stringify(change, null, 4)).join("\n")],
    [
      "an array",
      JSON.stringify(
        changes.map((change, ms) => ({ ms, ...change })),
        null,
        1,
      ),
    ],
  ])("as %s, after a manifest, gives that cluster's events", async (_, stream) => {
    const { told, undescribed } = await read(
      await saved("cache.yaml", yaml.dump(cluster)),
      await saved("pods.json", stream),
    );

    expect(told).toEqual((await read(fixture)).told.map((event) => event.replace("sentinel ", "cache ")));
    expect(undescribed).toEqual([]);
  });

  test("is not sent with clusters that were only guessed", async () => {
    const { exitCode, stderr } = await reknit([
      "replay",
      fixture,
      "--send",
      "--queue-url-prefix",
      "http://127.0.0.1:9/0/reknit-",
    ]);

    expect({ exitCode, stderr }).toEqual({
      exitCode: 2,
      stderr: expect.stringContaining("no cluster to wake"),
    });
  });
});

test("a watch stream reads the same with null fields, and with times written another way", async () => {
  const streamWith = (creationTimestamp: string, status: object) => {
    const object = { kind: "Pod", metadata: { name: "db-0", creationTimestamp }, status };
    return saved("watch.json", JSON.stringify({ type: "DELETED", object }));
  };
  const clean = await read(await streamWith("2026-03-01T02:00:00Z", {}));
  const rewritten = await read(await streamWith("2026-03-01 03:00:00+0100", { message: null }));

  expect(rewritten.told).toEqual(clean.told);
  expect(rewritten.entries).toMatchObject([{ time: "2026-03-01T02:00:00.000Z" }]);
});
