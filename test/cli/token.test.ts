import { expect, test } from "vitest";
import { dynamoTokens } from "../../shared/adapters/aws/access-tokens.ts";
import { callerOf } from "../../shared/fleet/access/token.ts";
import { openAws } from "../shared/runtime/backends.ts";
import { reknit } from "./reknit.ts";

test("a token is printed once, listed without its secret, and revoked", async () => {
  const { env, table } = (await openAws()).aws;
  const token = (...args: string[]) => reknit(["token", ...args], { env });
  const caller = (given: string, afterMs = 0) => callerOf(dynamoTokens(table), given, Date.now() + afterMs);

  const [made, unscoped, misspelt] = await Promise.all([
    token("create", "wall display", "--all-sites", "--expires-in", "1h"),
    token("create", "nobody"),
    token("create", "nobody", "--site", "pariss"),
  ]);
  expect(unscoped).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("or --all-sites") });
  expect(misspelt).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no site "pariss"') });
  expect(await caller(made.stdout)).toMatchObject({ name: "wall display", role: "viewer", sites: "*" });
  expect(await caller(made.stdout, 3_600_000)).toBeUndefined();

  const revoked = await token("revoke", made.stdout);
  const listed = await token("list", "-o", "json");

  expect(await caller(made.stdout)).toBeUndefined();
  expect(JSON.parse(listed.stdout).tokens).toMatchObject([{ name: "wall display", state: "revoked" }]);
  expect(JSON.stringify([made.stderr, revoked, listed])).not.toMatch(/[0-9a-f]{64}/);
});
