import { expect, test } from "vitest";
import { memoryFleet } from "../../../../shared/adapters/local/fleet.ts";
import { memoryRecords } from "../../../../shared/fleet/records.ts";
import type { SweepDependencies } from "../../../../shared/fleet/sweep/context.ts";
import { sweeperOn } from "../../../../shared/fleet/sweep/sweeper.ts";
import { alertsOn } from "../alerts/rig.ts";
import { sinkServer } from "../alerts/sink-server.ts";

const refuse = () => Promise.reject(new Error("connect ECONNREFUSED"));

test("a table that stays down pages every sink without it, once, and a blip pages nobody", async () => {
  const sink = await sinkServer();
  const rig = alertsOn(memoryRecords(), { ...sink.as("hook"), sites: ["prod-*"] });
  let isDown = false;
  const records: SweepDependencies["records"] = (kind, schema) =>
    isDown ? { get: refuse, all: refuse, change: refuse } : rig.dependencies.records(kind, schema);
  const sweeper = sweeperOn(
    {
      ...rig.dependencies,
      records,
      fleet: memoryFleet(),
      queue: { send: refuse },
      sites: async () => new Map(),
    },
    async () => rig.config,
  );
  async function heardAfter(...downs: boolean[]) {
    for (isDown of downs) {
      await sweeper.sweep({ deadline: rig.dependencies.now() + 50_000 }).catch(() => {});
      rig.advance(60_000);
    }
    return sink.accepted.splice(0).map(({ body }) => `${body.type} ${body.data.kind} ${body.data.severity}`);
  }

  expect(await heardAfter(true, true, false, true, true)).toEqual([]);
  expect(await heardAfter(true)).toEqual(["alert.firing TableDown critical"]);
  expect(await heardAfter(true, true)).toEqual([]);
  expect(await heardAfter(false)).toEqual(["alert.resolved TableDown critical"]);
});
