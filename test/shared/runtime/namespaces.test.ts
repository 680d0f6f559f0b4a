import { expect, test } from "vitest";
import { registeredSites } from "../../../shared/adapters/aws/sites/admission.ts";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { silent } from "../../../shared/base/log.ts";
import { newEvent } from "../../../shared/model/event.ts";
import type { DeadLetter } from "../../../shared/runtime/runtime.ts";
import { apiRig, cluster } from "../../functions/api/rig.ts";
import { forwarderId, siteRecord } from "../adapters/aws/sites/records.ts";
import { deliver, interceptSends, rigOn } from "./rig.ts";

/** The site's credentials reach the cluster in `shop`, but its list names only `billing`. */
function rig() {
  const made = rigOn(localBackend(silent));
  interceptSends(made.runtime);
  const letters: DeadLetter[] = [];
  made.runtime.deadLetter = async (letter) => void letters.push(letter);
  made.runtime.sites = {
    admit: async () => ({ namespaces: ["billing"], connect: () => made.site.kubernetes }),
  };
  return { ...made, letters, passed: () => made.passes.map(({ key }) => `${key.namespace}/${key.name}`) };
}

test.each([
  ["pod-deleted", { reason: "Deleted" }],
  ["cluster-changed", { reason: "Resync" }],
  ["cluster-changed", { reason: "Recheck", hops: 1 }],
  ["cluster-changed", { reason: "Sweep" }],
] as const)("%s %j outside the site's namespaces causes no pass, and is a dead letter", async (to, data) => {
  const { runtime, key, passed, letters } = rig();

  expect(await deliver(runtime, [newEvent(to, key, data)])).toEqual([]);

  expect(passed()).toEqual([]);
  expect(letters).toMatchObject([{ reason: expect.stringContaining('Namespace "shop"') }]);
});

test.each([
  ["billing", "shop/cache", "billing/cache"],
  ["shop", "billing/ledger", "billing/ledger"],
])("a resync in %s that brings %s along looks only at %s", async (namespace, other, expected) => {
  const { runtime, key, passed } = rig();

  await deliver(runtime, [
    newEvent("cluster-changed", { ...key, namespace }, { reason: "Resync", others: [other] }),
  ]);

  expect(passed()).toEqual([expected]);
});

test("a namespace that was just added to a site is not refused from the cache", async () => {
  let namespaces = ["billing"];
  const sites = registeredSites({
    registry: { get: async (name) => siteRecord(name, { namespaces }) },
    tokens: () => Promise.reject(new Error("Admitting needs no token.")),
    ownRoleIds: [],
  });
  await sites.admit("paris", forwarderId);
  namespaces = ["billing", "shop"];

  expect(await sites.admit("paris", forwarderId, "shop")).toMatchObject({ namespaces });
});

test("the API wakes no cluster whose namespace was taken from its site", async () => {
  const { dependencies, site, call, sent } = await apiRig();
  dependencies.openSite = async () => ({ namespaces: ["billing"], connect: () => site.kubernetes });

  const { status } = await call("POST", `${cluster}/reconcile`);

  expect({ status, sent }).toEqual({ status: 404, sent: [] });
});
