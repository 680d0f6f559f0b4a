import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { root } from "./jobs.ts";
import { rules, takeOut } from "./rules.ts";

const simulate = (flags: string) =>
  execa("node", ["--import", "tsx", "test/simulation/main.ts", ...flags.split(" ")], {
    cwd: root,
    reject: false,
  });

test("the first fifty seeds keep every invariant, in every world", async () => {
  const { stdout, stderr, exitCode } = await simulate("--seeds 50");

  expect(stdout + stderr).toContain("50 seeds, 0 failed");
  for (const world of ["redis", "mysql", "oceanbase", "cassandra", "emqx", "retention", "mongodb"])
    expect(stdout).toContain(`${world}: whole`);
  expect(exitCode).toBe(0);
}, 600_000);

test("a seed gives the same trace in another process, whatever ran before it", async () => {
  const traceOf = async (flags: string) =>
    (await simulate(`${flags} --trace`)).stdout.split("\n").filter((line) => /^ *\d+\.\d{3} /.test(line));
  const alone = await traceOf("--from 1 --seeds 6");
  const afterAnother = await traceOf("--from 0 --seeds 7");

  expect(alone.filter((line) => line.endsWith("faults stop"))).toHaveLength(6);
  expect(afterAnother.slice(-alone.length)).toEqual(alone);
}, 600_000);

test("a failing seed prints the command that reproduces it", async () => {
  const { stdout, exitCode } = await simulate("--from 3 --seeds 3 --world cassandra --without lock-excludes");
  const [, verdict, flags] =
    /breaks "(one pass at a time)".*\n +seeds? 3.*\n +npm run simulate -- (.*)/.exec(stdout) ?? [];
  expect([verdict, exitCode]).toEqual(["one pass at a time", 1]);

  expect((await simulate(flags!)).stdout).toMatch(/BROKEN +one pass at a time/);
}, 600_000);

test.each(Object.entries(rules))("the rule %s can still be taken out", async (_name, rule) => {
  const source = await readFile(join(root, rule.file), "utf8");

  expect(takeOut(rule, source)).not.toBe(source);
});
