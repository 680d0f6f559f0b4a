import { readFile } from "node:fs/promises";
import { ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import yaml from "js-yaml";
import { describe, expect, test } from "vitest";
import { queueUrl } from "../../shared/adapters/aws/queue.ts";
import { stepsOf } from "../../shared/inspect/timeline/timeline.ts";
import { jsonLines, redisJournal } from "../shared/inspect/replay/journals.ts";
import { openAws } from "../shared/runtime/backends.ts";
import { reknit, saved } from "./reknit.ts";

const entries = await redisJournal();
const input = jsonLines(entries);
const steps = JSON.parse(JSON.stringify(stepsOf(entries)));
const passes = entries.filter(({ kind }) => kind === "plan").length;

describe("replay", () => {
  test("tells the event, state, reason, decision and outcome, and exits 0", async () => {
    const { exitCode, stdout, stderr } = await reknit(["replay", "-"], { input });

    expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
    expect(stdout).toMatch(
      /00:02:01.000 +event +sentinel.evicted +Pod sentinel-a: Evicted\n +state +\w+[^]*done +delete Pod sentinel-a\n +.*Out of disk/,
    );
    expect(stdout).toContain(`${passes} passes planned again with today's code: no difference.`);
  });

  test("shows exactly the pass that another version planned otherwise, and exits 1", async () => {
    const older = entries.map((entry) =>
      entry.kind === "plan"
        ? {
            ...entry,
            plan: {
              ...entry.plan,
              repairs: entry.plan.repairs.filter(({ id }) => !id.startsWith("delete/")),
            },
          }
        : entry,
    );
    const { exitCode, stdout } = await reknit(["replay", "-", "--diff", "-o", "json"], {
      input: jsonLines(older),
    });

    expect(exitCode).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      steps: [{ events: [{ reason: "Evicted" }], differences: [{ what: "repair delete/sentinel-a" }] }],
      summary: { passes, different: 1 },
    });
  });

  test("reads a journal whose last line was cut, with a warning", async () => {
    const { exitCode, stdout, stderr } = await reknit(["replay", "-", "-o", "yaml"], {
      input: input.slice(0, -20),
    });

    expect(exitCode).toBe(0);
    expect(stderr).toContain(`warning: standard input:${entries.length}: the file was cut short`);
    expect(yaml.load(stdout).steps).toMatchObject(steps.slice(0, -1));
  });

  test.each([
    [
      ["-"],
      `${input}{"version":2}`,
      `standard input:${entries.length + 1}: this entry is in format version 2, and this Reknit reads version 1. Upgrade Reknit.`,
    ],
    [["nowhere.jsonl"], "", "nowhere.jsonl: no such file or directory"],
    [
      ["-", "--set", "retention.deleteVolumes=true"],
      input,
      "--set retention.deleteVolumes=true changed nothing: no replayed pass has spec.retention.",
    ],
    [
      ["--html", "a.jsonl", "b.jsonl"],
      "",
      "--html takes the page to write, such as incident.html, and would overwrite a.jsonl.",
    ],
  ])("exits 2 with one line for %j", async (args, text, message) => {
    expect(await reknit(["replay", ...args], { input: text })).toMatchObject({
      exitCode: 2,
      stderr: `error: ${message}`,
    });
  });

  test.each(["text", "json", "yaml"])("lets no control character through as %s", async (format) => {
    const controls = ["\u001B", "\u0007", "\u009B", "\u202E", "\r"];
    const hostile = jsonLines(await redisJournal(`red${controls.join("[2J")}end`));
    const { stdout } = await reknit(["replay", "-", "-o", format], { input: hostile });

    expect(stdout).toContain("[2J");
    expect(controls.filter((control) => stdout.includes(control))).toEqual([]);
  });

  test("writes a page", async () => {
    const page = await saved("incident.html", "");
    await reknit(["replay", "-", "--html", page], { input });

    expect(await readFile(page, "utf8")).toMatch(
      /^<!doctype html>[^]*default-src[^]*sentinel-a[^]*<\/html>$/,
    );
  });

  test("sends nothing unless asked, and then the events that are shown", async () => {
    const { env, queues } = (await openAws()).aws;
    const waiting = async (name: "pod-deleted" | "sentinel-evicted") => {
      const receive = new ReceiveMessageCommand({
        QueueUrl: queueUrl(queues.urlPrefix, name),
        MaxNumberOfMessages: 10,
      });
      return (await queues.client.send(receive)).Messages?.map(({ Body }) => JSON.parse(Body!)) ?? [];
    };

    await reknit(["replay", "-"], { input, env });
    const { stdout } = await reknit(["replay", "-", "--send", "--type", "pod.deleted"], { input, env });

    expect(stdout).toContain("Sent 1 event.");
    expect(await waiting("sentinel-evicted")).toEqual([]);
    expect(await waiting("pod-deleted")).toMatchObject([
      { source: "/sites/test", subject: "shop/cache", data: { object: { name: "redis-2" } } },
    ]);
  });
});

test("replay and history read a time range of the DynamoDB journal", async () => {
  const { env, backend } = (await openAws()).aws;
  for (const entry of entries) await backend.journal.append(entry);
  const range = ["--since", "2026-01-01T03:02+03:00", "--until", "2026-01-01T00:02:01Z", "-o", "json"];

  const replayed = await reknit(["replay", "--cluster", "test/shop/cache", ...range], { env });
  const history = await reknit(["history", "test/shop/cache", "--limit", "3", "-o", "json"], { env });

  expect(JSON.parse(replayed.stdout).steps).toMatchObject(
    steps.filter(({ time }) => time.includes("00:02:01")),
  );
  expect(JSON.parse(replayed.stdout).summary).toMatchObject({ passes: 1, different: 0 });
  expect(JSON.parse(history.stdout)).toEqual({ steps: steps.slice(-3), summary: { truncated: true } });
});

test("history shows the latest steps of one cluster in a journal", async () => {
  const others = jsonLines(entries.map((entry) => ({ ...entry, name: "other" })));
  const { stdout } = await reknit(["history", "shop/cache", "--journal", "-", "--limit", "2", "-o", "json"], {
    input: input + others,
  });

  expect(JSON.parse(stdout).steps).toEqual(steps.slice(-2));
});
