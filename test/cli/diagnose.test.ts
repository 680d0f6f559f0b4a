import yaml from "js-yaml";
import { expect, test } from "vitest";
import { described, evicted, healthyPods } from "../shared/inspect/diagnose/sentinel-dump.ts";
import { reknit } from "./reknit.ts";

const listOf = (...items: object[]) => ({ input: JSON.stringify({ kind: "List", items }) });

test("exits 1 with the findings and actions as JSON", async () => {
  const { exitCode, stdout } = await reknit(
    ["diagnose", "-", "-o", "json"],
    listOf(...healthyPods, evicted(), described()),
  );

  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).clusters).toMatchObject([
    {
      namespace: "shop",
      name: "cache",
      actions: [{ verb: "delete", target: { kind: "Pod", name: "cache-sentinel-old" } }],
    },
  ]);
  expect(stdout).not.toContain("hunter2");
});

test("exits 0 on a healthy dump, and says that it could not see everything", async () => {
  const { exitCode, stdout } = await reknit(["diagnose", "-"], listOf(...healthyPods));

  expect(exitCode).toBe(0);
  expect(stdout).toContain("1 cluster: no fault in what could be seen.");
});

test("exits 2 on a bad file, with one line", async () => {
  expect(await reknit(["diagnose", "-"], { input: "kind: Pod\nkind: Pod\n" })).toMatchObject({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error: standard input:2: [^\n]+$/),
  });
});

test("discover prints a StatefulCluster that diagnose takes", async () => {
  const manifest = yaml.load((await reknit(["discover", "-"], listOf(...healthyPods))).stdout);
  const { stdout } = await reknit(
    ["diagnose", "-", "-o", "yaml"],
    listOf(...healthyPods, evicted(), manifest),
  );

  expect(yaml.load(stdout).clusters).toMatchObject([
    { name: "cache", mode: "observe", actions: [{ verb: "delete" }] },
  ]);
  expect(stdout).not.toContain("discovered");
});
