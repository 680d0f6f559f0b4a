import { readdirSync, readFileSync } from "node:fs";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { specSchema } from "../../../../shared/engines/all.ts";
import { redisSpecSchema } from "../../../../shared/engines/redis-sentinel/spec.ts";
import { matches } from "../../../../shared/model/selector.ts";

const folder = "infra/examples/redis-sentinel";

function specsIn(yaml: string) {
  const objects = loadAll(yaml);
  return objects.filter(({ kind }) => kind === "StatefulCluster").map(({ spec }) => specSchema.parse(spec));
}

test.for(readdirSync(folder))("the example %s has one valid Redis Sentinel spec", (file) => {
  const specs = specsIn(readFileSync(`${folder}/${file}`, "utf8"));

  expect(specs).toMatchObject([{ mode: "heal", redisSentinel: {} }]);
});

test("the redis-ha example leaves out the chart's test pods, which finish and share its standard labels", () => {
  const [spec] = specsIn(readFileSync(`${folder}/redis-ha.yaml`, "utf8"));
  const { redis, sentinel } = redisSpecSchema.parse(spec!.redisSentinel);
  const standard = { app: "redis-ha", release: "cache" };

  for (const { selector } of [redis, sentinel]) {
    expect(matches(selector, standard)).toBe(false);
    expect(matches(selector, { ...standard, "cache-redis-ha": "replica" })).toBe(true);
  }
});

test("the manual's opening example is valid", () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync("docs/engines/redis-sentinel.md", "utf8"))!;

  expect(specsIn(yaml!)).toMatchObject([{ redisSentinel: { masterName: "mymaster" } }]);
});
