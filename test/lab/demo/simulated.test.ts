import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { projectFolder } from "../paths.ts";
import { waiting } from "../until.ts";

const prompt = "Type a choice and press Enter.";

/** The demo on a machine that has Node and no other program, so that the lab cannot start. */
async function startDemo(...flags: string[]) {
  const folder = await mkdtemp(join(tmpdir(), "reknit-laptop-"));
  const env = { PATH: folder, TMPDIR: folder, TSX_DISABLE_CACHE: "1", FORCE_COLOR: "0" };
  const demo = execa(process.execPath, ["--import=tsx", "test/lab/demo/main.ts", ...flags], {
    cwd: projectFolder,
    env,
    all: true,
    reject: false,
  });
  onTestFinished(async () => {
    demo.kill("SIGKILL");
    await demo;
    await rm(folder, { recursive: true });
  });
  let said = "";
  demo.all.on("data", (chunk) => (said += String(chunk)));
  const { until } = waiting(async () => said);

  /** What it says until it asks for the next choice. */
  async function reply() {
    await until("the demo asks for a choice", () => said.includes(prompt), 240_000);
    const [text = "", rest = ""] = said.split(prompt);
    said = rest;
    return text;
  }
  return {
    demo,
    opening: await reply(),
    type: (choice: string) => (demo.stdin.write(`${choice}\n`), reply()),
    leftBehind: async () => (await readdir(folder)).filter((name) => name.startsWith("reknit")),
  };
}

test("with only Node, the demo heals a simulated site, and lets the user break it and approve a plan", async () => {
  const { demo, opening, type, leftBehind } = await startDemo();

  expect(opening).toContain("No real Kubernetes can start here");
  expect(opening).toContain("The site is simulated");
  expect(opening).toMatch(
    /dev\.reknit\.sentinel\.evicted[^]*point sentinel sentinel-1 at the master redis-0: done/,
  );
  expect(opening).toMatch(/status +Healthy/);

  const failover = await type("2");
  expect(failover).toMatch(/promote redis-1 to master: done[^]*status +Healthy/);
  expect(failover).toMatch(/the master has (\d+) of its \1 orders/);

  expect(await type("a")).toContain("No plan waits");
  expect(await type("nonsense")).toContain("Evict a sentinel");
  const risk = "The data on redis-1 will be replaced";
  expect(await type("5")).toContain(risk);
  const [url, token] = [/Dashboard: +(\S+)/, /token: +(\S+)/].map((pattern) => pattern.exec(opening)![1]!);
  const page = () =>
    fetch(url!, { headers: { authorization: `Bearer ${token}` } }).then((reply) => reply.text());
  await expect.poll(page).toContain(risk);
  expect(await type("a")).toMatch(/make redis-1 a replica of redis-\d: done[^]*status +Healthy/);

  demo.stdin.write("q\n");
  expect((await demo).exitCode).toBe(0);
  expect(await leftBehind()).toEqual([]);
}, 600_000);

test("Ctrl-C ends the demo, and leaves nothing behind", async () => {
  const { demo, leftBehind } = await startDemo("--simulated");
  expect(await leftBehind()).not.toEqual([]);

  demo.kill("SIGINT");

  expect((await demo).exitCode).toBe(130);
  expect(await leftBehind()).toEqual([]);
}, 600_000);
