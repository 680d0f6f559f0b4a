import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";

const forbidden = [
  ["shared/reconcile/pass.ts", "../../cli/run.ts"],
  ["shared/base/log.ts", "../../functions/pod-deleted.ts"],
  ["shared/model/names.ts", "../kubernetes/api.ts"],
  ["shared/engines/emqx/run.ts", "../../reconcile/guard.ts"],
  ["shared/fleet/sweep/sweep.ts", "../../adapters/aws/table.ts"],
  ["shared/adapters/local/lock.ts", "../aws/lock.ts"],
  ["shared/engines/emqx/observe.ts", "../cassandra/observe.ts"],
  ["shared/engines/emqx/plan/states.ts", "../../cassandra/plan.ts"],
  ["shared/engines/emqx/plan.ts", "node:fs"],
  ["shared/engines/retention/plan/claims.ts", "../../../kubernetes/client.ts"],
  ["shared/engines/redis-sentinel/observe.ts", "ioredis"],
  ["shared/forwarder/forwarder.ts", "mysql2"],
  ["cli/status.ts", "../test/lab/until.ts"],
];
const allowed = [
  ["cli/run.ts", "../shared/base/log.ts"],
  ["shared/adapters/aws/lock.ts", "../../runtime/lock.ts"],
  ["shared/engine-kit/redis/driver.ts", "ioredis"],
  ["shared/engines/cassandra/engine.ts", "../services/concern.ts"],
  ["shared/engines/cassandra/plan.ts", "../../model/plan.ts"],
];

test("the linter refuses each import against the layers, and no other", ({ onTestFinished }) => {
  const root = mkdtempSync(join(tmpdir(), "reknit-lint-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync("oxlint.config.js", join(root, "oxlint.config.mjs"));
  for (const [file, source] of [...forbidden, ...allowed]) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), `import { thing } from "${source}";\nexport const used = thing;\n`);
  }

  const flags = ["--config", "oxlint.config.mjs", "--format", "json"];
  const { stdout } = spawnSync(resolve("node_modules/.bin/oxlint"), flags, { cwd: root, encoding: "utf8" });

  const refused = JSON.parse(stdout).diagnostics.map(({ filename }) => filename);
  expect(new Set(refused)).toEqual(new Set(forbidden.map(([file]) => file)));
});

test("every file of shared/ is in a layer", async () => {
  const { default: config } = await import("../oxlint.config.js");
  const covered = config.overrides.flatMap(({ files }) => files);

  expect(readdirSync("shared").filter((name) => !covered.includes(`shared/${name}/**`))).toEqual([]);
});
