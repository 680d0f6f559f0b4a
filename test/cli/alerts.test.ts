import { expect, test } from "vitest";
import { alertsCommand } from "../../cli/alerts.ts";
import { sinkServer } from "../shared/fleet/alerts/sink-server.ts";
import { inProcess, saved } from "./reknit.ts";
import { stackForTest } from "./sites/command.ts";

const alerts = (...args: string[]) => inProcess(alertsCommand(), args);
const fileOf = (...sinks: object[]) => saved("alerts.json", JSON.stringify({ sinks }));

test("stores the sinks as a secret, shows no address or key, and tries each one", async () => {
  const [aws, up, down] = [await stackForTest(), await sinkServer(), await sinkServer()];
  down.answer = () => 404;
  expect((await alerts("test")).error).toContain("There are no sinks");

  const stored = await alerts("set", await fileOf(up.as("up", { sites: "prod-*" }), down.as("down")));
  const listed = await alerts("list", "-o", "json");
  const tried = await alerts("test");

  expect(aws.account.secrets.get("reknit/alerts/sinks")).toContain(up.url);
  expect(stored.stdout).toContain("up (webhook): critical and warning, for prod-*");
  expect(JSON.parse(listed.stdout).sinks).toHaveLength(2);
  expect(tried).toMatchObject({
    stdout: "up: sent and resolved\ndown: failed, it answered 404\n",
    exitCode: 1,
  });
  expect(up.heard()).toEqual(["firing Reknit is testing this sink", "resolved Reknit is testing this sink"]);
  expect(stored.stdout + listed.stdout).not.toMatch(/s3cret|whsec/);
});

test("stores nothing for a bad file or a stack that does not exist", async () => {
  const aws = await stackForTest();

  expect((await alerts("set", await fileOf({ name: "a" }))).error).toContain("sinks[0].type");
  expect((await alerts("set", await fileOf(), "--stack", "misspelt")).error).toContain("There is no table");
  expect(aws.account.secrets.size).toBe(0);
});

test("tries one sink of a file, with no AWS", async () => {
  const sink = await sinkServer();
  const file = await fileOf(sink.as("a"), sink.as("b"));

  expect(await alerts("test", "b", "-f", file)).toMatchObject({
    stdout: "b: sent and resolved\n",
    exitCode: 0,
  });
  expect((await alerts("test", "c", "-f", file)).error).toContain("The only sinks are: a, b");
});
