import { expect, test } from "vitest";
import { siteRegistry } from "../../../../../shared/adapters/aws/sites/registry.ts";
import { openAws } from "../../../runtime/backends.ts";
import { siteRecord } from "./records.ts";

const openRegistry = async () => siteRegistry((await openAws()).aws.table);

test("of two who add one name at once, one wins, and may repeat its write", async () => {
  const registry = await openRegistry();
  const rivals = ["a", "b"].map((namespace) => siteRecord("paris", { namespaces: [namespace] }));

  const won = await Promise.all(rivals.map((site) => registry.put(site)));

  expect(won.filter(Boolean)).toHaveLength(1);
  const winner = rivals[won.indexOf(true)]!;
  expect(await registry.get("paris")).toEqual(winner);
  expect(await registry.put(winner)).toBe(true);
});

test("a site can be replaced and removed", async () => {
  const registry = await openRegistry();
  await registry.put(siteRecord());

  await registry.put(siteRecord("paris", { namespaces: ["shop"] }), { replace: true });
  expect(await registry.get("paris")).toMatchObject({ namespaces: ["shop"] });
  await registry.remove("paris");
  expect(await registry.get("paris")).toBeUndefined();
});

test("lists every site by name, past the 1 MB of a page", async () => {
  const registry = await openRegistry();
  const server = { url: "https://127.0.0.1:9", ca: "x".repeat(290_000) };
  for (const name of "fbdace") await registry.put(siteRecord(name, { server }));

  expect((await registry.list()).map(({ name }) => name).join("")).toBe("abcdef");
});
