import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { expect, test } from "vitest";
import { specSchema } from "../../../../shared/engines/all.ts";

const folder = new URL("../../../../infra/examples/cassandra/", import.meta.url);

test.each(readdirSync(folder))("the example %s is a valid spec", (file) => {
  const { spec } = yaml.load(readFileSync(new URL(file, folder), "utf8"));

  expect(specSchema.parse(spec).cassandra?.seeds.perPool).toBe(1);
});
