import { expect, test } from "vitest";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { silent } from "../../../shared/base/log.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { healthy } from "../reconcile/scripted.ts";
import { deliver, interceptSends, rigOn } from "./rig.ts";

test("a message that returns wakes every concern, as the recheck that was lost would have", async () => {
  const { site, key, runtime } = rigOn(localBackend(silent));
  const event = newEvent("sentinel-evicted", key, {});
  site.services.plan = () => {
    throw new Error("A blip.");
  };
  runtime.queue = { send: () => Promise.reject(new Error("The queue is down.")) };
  expect(await deliver(runtime, [event])).toEqual([event.id]);

  site.services.plan = () => healthy;
  interceptSends(runtime);
  await deliver(runtime, [event], { receives: 2 });

  expect(site.ready()?.status).toBe("True");
});
