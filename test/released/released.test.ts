import { readdirSync, readFileSync } from "node:fs";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { describe, expect, test } from "vitest";
import { dynamoFleet } from "../../shared/adapters/aws/fleet.ts";
import { fileRecords } from "../../shared/adapters/local/records.ts";
import { engines, specSchema } from "../../shared/engines/all.ts";
import { parseAlerts } from "../../shared/fleet/alerts/config-file.ts";
import { alertSchema } from "../../shared/fleet/alerts/episodes.ts";
import { concernsOf } from "../../shared/inspect/concerns.ts";
import { readDump } from "../../shared/inspect/files/dump.ts";
import { parseEntry } from "../../shared/inspect/recording/format.ts";
import { statefulClusters } from "../../shared/kubernetes/resources.ts";
import { eventSchema } from "../../shared/model/event.ts";
import { saved } from "../cli/reknit.ts";
import { openAws } from "../shared/runtime/backends.ts";
import { publicNames } from "./names.ts";
import { readersOf, withBinaries } from "./table.ts";

// A later release may add to what it reads, and may plan otherwise. It may drop nothing.
describe.each(readdirSync("test/released/fixtures"))("what %s left", (release) => {
  const textOf = (file: string) => readFileSync(`test/released/fixtures/${release}/${file}`, "utf8");
  const samples = (name: string) =>
    textOf(`${name}.jsonl`)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const openCluster = async (cluster: object) => {
    const { kubernetes } = await readDump([{ name: "cluster.json", text: JSON.stringify(cluster) }]);
    return (await kubernetes.list(statefulClusters, {}))[0]!;
  };
  const openSinks = (config: object) => parseAlerts({ name: "sinks", text: JSON.stringify(config) });
  const openState = async (text: string) => fileRecords(await saved("state.json", text), () => {});

  async function tableWith(change: object = {}) {
    const { table } = (await openAws()).aws;
    for (const item of samples("items")) {
      const Item = { ...withBinaries(item, (text: string) => Buffer.from(text, "base64")), ...change };
      await table.client.send(new PutItemCommand({ TableName: table.name, Item }));
    }
    return table;
  }

  test("no flag, route, chart value or field has gone", () => {
    const today = publicNames();

    for (const [place, names] of samples("names"))
      expect(
        names.filter((name: string) => !today[place]?.includes(name)),
        place,
      ).toEqual([]);
  });

  test.each(["journal", "recording"])("a %s opens whole, down to its snapshots", (file) => {
    for (const stored of samples(file)) {
      expect(parseEntry(stored, { file })).toMatchObject(stored);
      if (stored.kind !== "plan") continue;
      const spec = specSchema.parse(stored.snapshot.spec);
      const { seen, memory } = concernsOf(spec, engines).find(({ name }) => name === stored.concern)!.concern;
      const { now: _now, cluster: _cluster, ...snapshot } = stored.snapshot;
      expect({ spec, seen: seen.parse(snapshot.seen), memory: memory.parse(snapshot.memory) }).toMatchObject(
        snapshot,
      );
    }
  });

  test("a StatefulCluster of each engine opens whole, down to its memory", async () => {
    for (const stored of samples("clusters")) {
      const { spec: given, status } = await openCluster(stored);
      const spec = specSchema.parse(given);
      const memories = concernsOf(spec, engines).map(({ concern, memoryKey }) => [
        memoryKey,
        concern.memory.parse(status.memory?.[memoryKey] ?? {}),
      ]);
      expect({ spec, status: { ...status, memory: Object.fromEntries(memories) } }).toMatchObject({
        spec: stored.spec,
        status: stored.status,
      });
    }
  });

  test("events, sinks and the alerts' state open whole", async () => {
    const [sinks, state] = [samples("sinks")[0], textOf("alerts-state.json")];

    expect(eventSchema.array().parse(samples("events"))).toMatchObject(samples("events"));
    expect(openSinks(sinks)).toMatchObject(sinks);
    expect(await (await openState(state))("alert", alertSchema).all()).toMatchObject(
      Object.values(JSON.parse(state).alerts),
    );
  });

  test("each kind of table item reads as it did", async () => {
    const readers = readersOf(await tableWith());

    for (const [kind, value] of samples("items-as-read")) {
      // A stored lock may have this counter, which nothing ever used.
      if (kind === "lock") delete value.token;
      expect(await readers[kind]!(), kind).toMatchObject(value);
    }
  });

  test("its cluster is counted, before and after the sweep has tidied the table", async () => {
    const fleet = dynamoFleet(await tableWith());
    const one = { critical: 1, degraded: 0, unknown: 0, healthy: 0 };

    expect(await fleet.totals(new Date().toISOString())).toEqual(one);
    await fleet.tidy!(Date.now(), () => false);
    expect(await fleet.totals(new Date().toISOString())).toEqual(one);
  });

  test("each is refused if it says that it is of a later format", async () => {
    const later = { version: 99 };
    const upgrade = /upgrade Reknit/i;

    for (const [kind, read] of Object.entries(readersOf(await tableWith({ version: { N: "99" } }))))
      await expect(read(), kind).rejects.toThrow(upgrade);
    expect(() => openSinks({ ...samples("sinks")[0], ...later })).toThrow(upgrade);
    await expect(openState(JSON.stringify({ ...later, alerts: {} }))).rejects.toThrow(upgrade);
    await expect(openCluster({ ...samples("clusters")[0], apiVersion: "reknit.dev/v99" })).rejects.toThrow(
      upgrade,
    );
  });
});
