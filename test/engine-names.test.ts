import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { engines, rolesOf } from "../shared/engines/all.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

/** "redis", "mysql" and so on, and the word for any kind of pod that only one engine has. */
const names = [...Object.keys(engines).map((key) => key.replace(/[A-Z].*/, "")), ...rolesOf("monitors")];
const ownFolders = Object.keys(engines).map(
  (key) => `shared/engines/${key.replaceAll(/[A-Z]/g, "-$&").toLowerCase()}/`,
);
/** Two engines speak to the same server. */
const sharedClient = "shared/engine-kit/redis/";
const exempt = [
  ...ownFolders,
  sharedClient,
  "shared/engines/registry.ts",
  "infra/examples/",
  "infra/chart/generated/",
];

/** The public name of one event and its function, and the wire protocol and package that two engines share. */
const allowed = /sentinel[-.]evicted|MySQL protocol|mysql2/g;

test("no file outside an engine's folder and the registry names that engine", () => {
  const files = ["shared", "cli", "functions", "infra"]
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(root, join(parentPath, name)))
    .filter((path) => !exempt.some((start) => path.startsWith(start)));
  const naming = files.flatMap((path) =>
    readFileSync(join(root, path), "utf8")
      .split("\n")
      .filter((line) => names.some((name) => line.replaceAll(allowed, "").toLowerCase().includes(name)))
      .map((line) => `${path}: ${line.trim()}`),
  );

  expect(files).toContain("infra/chart/templates/admission-policy.yaml");
  expect(naming).toEqual([]);
});
