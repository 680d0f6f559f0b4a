import { afterAll, beforeAll, expect, test } from "vitest";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis, sentinelInfo } from "../../lab/redis/ask.ts";
import { incidentManifests } from "../../lab/redis/manifests.ts";
import { untilWhole, type WholeCluster } from "../../lab/redis/whole.ts";
import { type Reknit, startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";
import { replacePod } from "./witness.ts";
import { startWriter } from "./writer.ts";

let lab: Sandbox;
let reknit: Reknit;
let writer: ReturnType<typeof startWriter>;

beforeAll(async () => {
  lab = await openSandbox("redis-pods");
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  reknit = await startReknit(lab, { backend: "embedded" });
  await untilWhole(lab);
  writer = startWriter(lab);
});

afterAll(async () => {
  await writer?.stop();
  await reknit?.stop();
  await lab?.remove();
});

function untilWritesGoOn() {
  const before = writer.replicated.length;
  return lab.until("the client's writes replicate", () => writer.replicated.length > before + 5);
}

test.for([
  ["the master", ({ master }: WholeCluster) => master],
  ["a replica", ({ replicas }: WholeCluster) => replicas[0]!],
  ["a sentinel", ({ sentinels }: WholeCluster) => sentinels[0]!],
] as const)(
  "deleting %s ends with one master, three agreeing sentinels and every replicated key",
  async ([what, pick]) => {
    const before = await untilWhole(lab);
    await untilWritesGoOn();

    const after = await replacePod(lab, pick(before));
    await untilWritesGoOn();

    const keys = [...writer.replicated];
    expect(await askRedis(lab, after.master.name, "EXISTS", ...keys)).toBe(keys.length);
    expect(after.master.uid === before.master.uid).toBe(what !== "the master");
    for (const { name } of after.sentinels) {
      expect(await sentinelInfo(lab, name)).toMatchObject({
        ip: after.master.ip,
        quorum: "2",
        "down-after-milliseconds": "3000",
        "failover-timeout": "10000",
      });
    }
  },
);
