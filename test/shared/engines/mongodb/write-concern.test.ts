import { expect, test } from "vitest";
import { outOfServiceTaint } from "../../../../shared/kubernetes/node-state.ts";
import { arbiter, healthySite } from "./site.ts";

test.for([
  [4, 2, "majority"],
  [3, 4, 1],
] as const)(
  "%i members and an arbiter become %i once a person lets the default stay w: %s",
  async ([from, to, w]) => {
    const site = await healthySite({ replicas: from, hasArbiter: true });
    site.scale(to);
    await site.run(2);
    expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("default write concern")]);

    site.approve();
    await site.run(10);

    expect([site.isWhole(), site.db.defaults]).toEqual([true, { w }]);
  },
);

test("a default that a person has chosen is kept, and nobody is asked", async () => {
  const site = await healthySite({ replicas: 3, hasArbiter: true });
  site.db.defaults = { w: 2 };
  site.scale(4);

  await site.run(10);

  expect([site.isWhole(), site.db.defaults]).toEqual([true, { w: 2 }]);
});

test.for([
  ["is not offered while MongoDB would refuse it", {}, false],
  ["is offered if a default was chosen", { w: 1 }, true],
] as const)("a forced configuration without the arbiter %s", async ([, defaults, isOffered]) => {
  const site = await healthySite({ replicas: 2, hasArbiter: true });
  site.db.defaults = defaults;
  for (const pod of ["db-1", arbiter]) {
    site.db.kill(pod);
    site.kubernetes.setNode(pod, { ready: false, taints: [outOfServiceTaint] });
  }

  await site.run(30, 10);

  expect(site.membership().pendingPlan !== undefined).toBe(isOffered);
  expect(site.message("QuorumLost")?.includes("MongoDB refuses")).toBe(!isOffered);
});
