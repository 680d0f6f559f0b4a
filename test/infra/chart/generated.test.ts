import { readFile } from "node:fs/promises";
import yaml from "js-yaml";
import { expect, test } from "vitest";
import * as z from "zod";
import { generatedFiles, secretFields } from "../../../infra/chart/generate/files.ts";
import { valuesSchema } from "../../../infra/chart/generate/values.ts";
import manifest from "../../../package.json" with { type: "json" };
import { permissions } from "../../../shared/engines/permissions.ts";
import { leasePermissions, namespaceLeasePermissions } from "../../../shared/kubernetes/permissions.ts";

const read = (path: string) => readFile(new URL(`../../../${path}`, import.meta.url), "utf8");

test.each(Object.entries(generatedFiles()))("the chart's %s is up to date", async (path, content) => {
  expect(JSON.parse(await read(`infra/chart/${path}`)), "Run: npm run chart").toEqual(content);
});

test("the default values fit their schema", async () => {
  expect(valuesSchema.safeParse(yaml.load(await read("infra/chart/values.yaml"))).error).toBeUndefined();
});

test("the chart has the package's version", async () => {
  const { version } = manifest;
  expect(yaml.load(await read("infra/chart/Chart.yaml"))).toMatchObject({ version, appVersion: version });
});

test("a field that names a Secret is found at any depth, and under any such name", () => {
  const engine = z.object({ port: z.int(), backup: z.object({ secretName: z.string() }).optional() });

  expect(secretFields(z.object({ mode: z.string(), engine }))).toEqual({
    engine: ["engine.backup.secretName"],
  });
});

test.each([
  ["list", z.array(z.object({ secret: z.string() }))],
  ["map", z.record(z.string(), z.object({ secret: z.string() }))],
  ["union", z.union([z.object({ secret: z.string() }), z.object({ port: z.int() })])],
])("a Secret in a %s stops the generator, since the policy would miss it", (_kind, users) => {
  expect(() => secretFields(z.object({ engine: z.object({ users }) }))).toThrow("engine.users names Secrets");
});

test("the manual lists each permission with its reason, and no others", async () => {
  const rows = (await read("docs/permissions.md"))
    .replaceAll(/ +/g, " ")
    .match(/^\| `[a-z./0-9]+` \| `.*$/gm);

  expect(rows).toEqual(
    [
      ...permissions.forwarder,
      ...permissions.reconciler,
      ...namespaceLeasePermissions,
      ...leasePermissions,
    ].map(({ resource, verbs, why }) => `| \`${resource}\` | \`${verbs.join("`, `")}\` | ${why} |`),
  );
});
