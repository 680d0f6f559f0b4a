import { readdir } from "node:fs/promises";
import { expect, test } from "vitest";
import { reknit } from "../cli/reknit.ts";
import { incidents } from "../lab/record/incidents.ts";

/** What Reknit must be seen to do in each. */
const remedies = {
  "sentinel-evicted": ["monitor Pod", "delete Pod"],
  "first-member-cannot-rejoin": ["join Pod"],
  "bootstrap-loop": ["bootstrap Pod"],
  "load-balanced-cql": ["create Service", "delete Service"],
  "blue-green-leaks-volumes": ["delete StatefulSet", "delete PersistentVolumeClaim"],
  "master-restarts-empty": ["promote Pod"],
  "four-members-become-two": ["force-config Pod"],
};

test("each incident has a recording, a lab test to remake it from, and a remedy", async () => {
  const names = Object.keys(remedies).toSorted();

  expect(Object.keys(incidents).toSorted()).toEqual(names);
  expect(await readdir("events/incidents")).toEqual(names.map((name) => `${name}.jsonl`));
});

test.each(Object.entries(remedies))("%s replays with the same decisions", async (name, remedy) => {
  const { exitCode, stdout, stderr } = await reknit([
    "replay",
    `events/incidents/${name}.jsonl`,
    "-o",
    "json",
  ]);
  expect(stderr).toBe("");
  const passes = JSON.parse(stdout).steps.filter(({ kind }) => kind === "pass");
  const done = passes.flatMap(({ actions }) => actions).filter(({ result }) => result === "done");

  expect(
    passes.flatMap(({ differences }) => differences),
    `If this change is meant, record the incident again: npm run record-incidents -- ${name}`,
  ).toEqual([]);
  expect(done.map(({ verb, target }) => `${verb} ${target.kind}`)).toEqual(expect.arrayContaining(remedy));
  expect(exitCode).toBe(0);
});
