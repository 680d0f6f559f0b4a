import { expect, onTestFinished, test, vi } from "vitest";
import { startForwarder } from "../../../shared/forwarder/forwarder.ts";
import { allHandlers } from "../../../shared/runtime/handler.ts";
import { startApiServer } from "../forwarder/api-server.ts";
import { cluster, engines, pod } from "../forwarder/objects.ts";
import { broken, healthy, repair } from "../reconcile/scripted.ts";
import { backendNames, openBackend, longWait } from "../runtime/backends.ts";
import { rigOn } from "../runtime/rig.ts";

test.each(backendNames)(
  "in the %s backend, one id leads from the forwarder's line to the action's",
  async (name) => {
    const inShop = { namespace: "shop" };
    const member = pod("cache-0", "redis", {}, inShop);
    const api = await startApiServer(cluster("cache", undefined, inShop), member);
    onTestFinished(api.close);
    const backend = await openBackend(name);
    const { site, key, runtime, passes, logged } = rigOn(backend);
    backend.deliverTo(allHandlers(runtime));
    const { queue, log } = runtime;
    const forwarder = startForwarder({
      server: api.server,
      site: key.site,
      queue,
      log,
      engines,
      resyncMs: 3_600_000,
    });
    onTestFinished(() => forwarder.stop());
    await vi.waitUntil(() => passes.length > 0, longWait);

    site.membership.plan = () => (site.ran.length === 0 ? broken(repair("mend")) : healthy);
    api.delete(member);

    await vi.waitFor(() => {
      const told = logged.find(({ message }) => message === "Told pod-deleted: Pod cache-0 Deleted");
      const [id] = told!["eventIds"] as string[];
      const trail = logged.filter(({ eventIds }) => (eventIds as string[] | undefined)?.includes(id!));
      expect(trail).toContainEqual(expect.objectContaining({ kind: "plan", code: "Torn" }));
      expect(trail).toContainEqual(expect.objectContaining({ kind: "outcome", verb: "mend" }));
      expect(new Set(trail.map((line) => line["cluster"]))).toEqual(new Set(["test/shop/cache"]));
    }, longWait);
  },
);
