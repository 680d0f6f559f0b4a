import { expect, test } from "vitest";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { blocks } from "../../../models/redis-cluster.ts";
import { formed, live, pendingPlan } from "./cluster.ts";

test("one server that returns at a new address stops giving clients its old one", async () => {
  const site = await formed();
  site.start("cache-3", site.stop("cache-3"));
  site.elapse(7);

  await live(site, 1);

  expect(site.server("cache-3").ownIp).toBe(site.server("cache-3").ip);
});

test("a replica that was away while most keys were deleted does not replace its restarted master", async () => {
  const site = await formed();
  const old = site.stop("cache-3");
  const { ip } = site.server("cache-0");
  site.start("cache-3", old);
  site.start("cache-0", { ...site.stop("cache-0"), data: new Set(["1-new"]) }, ip);

  await site.pass();

  expect(site.commands.join()).not.toContain("FAILOVER");
});

test("a cache whose keys all expire while its master restarts has lost nothing", async () => {
  const site = await formed({}, (blank) => (blank.bus.keysExpire = true));
  const { ip } = site.server("cache-0");
  site.start("cache-0", { config: site.stop("cache-0").config }, ip);
  site.elapse(7);

  await site.pass();

  expect(site.findingCodes()).toEqual([]);
});

test("a master whose container is about to restart from its append-only file is left to do so", async () => {
  const site = await formed();
  site.stop("cache-0", "ended");

  await site.pass();
  expect(site.commands).toEqual([]);
  const containerStatuses = [{ name: "server", state: { waiting: { reason: "CrashLoopBackOff" } } }];
  site.kubernetes.put(pods, { metadata: { name: "cache-0" }, status: { containerStatuses } });
  await site.pass();

  expect(site.commands).toEqual(["cache-3 CLUSTER FAILOVER FORCE"]);
});

test("a master that returns with its keys and no id is not replaced unasked by a replica that fell behind", async () => {
  const site = await formed();
  site.cuts.add("cache-0 cache-3");
  site.write(site.server("cache-0"), "1-only");
  site.elapse(1);
  site.start("cache-0", { data: site.stop("cache-0").data });

  await site.pass();

  expect([site.commands, pendingPlan(site)?.actions[0]?.verb]).toEqual([[], "promote"]);
});

test.each([
  ["before", 0],
  ["after", 1],
])(
  "the loss of every key is reported if Reknit looks %s a chart has formed the cluster again",
  async (_when, formedAgain) => {
    const labels = { "app.kubernetes.io/name": "redis-cluster" };
    const site = await formed({ labels, volumes: false }, (blank) => blank.advance(60_000));
    for (const name of site.names) site.start(name);
    if (formedAgain) {
      const first = site.server("cache-0");
      first.owners = blocks.map(() => first.id);
      for (const { ip } of site.servers.values()) site.reply(first, ["CLUSTER", "MEET", ip]);
    }

    await site.pass();

    expect(site.attention()).toBe("DataLost");
  },
);

test("a pod that is added to masters with no replicas is left five minutes for a reshard, and for good once introduced", async () => {
  const site = await formed({ count: 3 });
  site.scale(5);
  for (const name of ["cache-3", "cache-4"]) site.start(name);
  site.reply(site.server("cache-4"), ["CLUSTER", "MEET", site.server("cache-0").ip]);
  site.elapse(2);

  await site.pass();
  expect(site.commands.join()).not.toContain("REPLICATE");
  site.advance(300_000);
  await live(site, 1);

  expect(site.commands.filter((command) => command.includes("REPLICATE"))).toEqual([
    expect.stringMatching(/^cache-3/),
  ]);
});

test("a slot that changes hands between two reads is not taken for lost", async () => {
  const site = await formed();
  site.server("cache-0").owners[0] = site.server("cache-1").id;

  await site.pass();

  expect(site.findingCodes()).toEqual([]);
});

test("a slot that has moved on to a third master is not taken for a stalled move", async () => {
  const site = await formed();
  site.server("cache-0").migrating = site.server("cache-1").id;
  await site.pass();
  site.server("cache-0").migrating = undefined;
  for (const server of site.servers.values()) server.owners[0] = site.server("cache-2").id;
  site.elapse(70);

  await site.pass();

  expect(site.findingCodes()).toEqual([]);
});

test("a cluster that is scaled to zero, pod by pod, pages nobody", async () => {
  const site = await formed();
  site.scale(0);
  for (const name of site.names.toReversed()) {
    site.stop(name);
    await site.pass();
  }
  site.advance(180_000);

  await site.pass();

  expect(site.findingCodes()).toEqual([]);
});

test("a shard's only replica is left out after redis-cli --cluster del-node", async () => {
  const site = await formed();
  site.elapse(600);
  await site.pass();
  const leaving = site.server("cache-5");
  const { id } = leaving;

  for (const each of site.servers.values()) if (each !== leaving) site.reply(each, ["CLUSTER", "FORGET", id]);
  site.reply(leaving, ["CLUSTER", "RESET"]);
  // A soft reset keeps the id.
  leaving.id = id;
  await live(site, 2);

  expect([site.commands, site.findingCodes()]).toEqual([[], ["ServerUnused"]]);
});

test.for([
  ["replica", "cache-3", "NoPersonNeeded"],
  ["master", "cache-0", "OwnAddressStale"],
])("in observe mode, a %s that gives clients its old address is named", async ([, name, attention]) => {
  const site = await formed();
  site.edit({ mode: "observe" });

  site.start(name!, site.stop(name!));
  site.elapse(10);
  await site.pass();
  site.elapse(130);
  await site.pass();

  expect(site.findingCodes()).not.toContain("OutOfTouch");
  expect(site.status().findings).toContainEqual(
    expect.objectContaining({ code: "OwnAddressStale", message: expect.stringMatching(`^${name} `) }),
  );
  expect(site.attention()).toBe(attention);
});

test("a failover by a preStop hook is no loss, although the old master copies more before it ends", async () => {
  const site = await formed();

  site.reply(site.server("cache-3"), ["CLUSTER", "FAILOVER"]);
  site.tick();
  site.write(site.server("cache-3"), "1-later");
  site.elapse(1);
  site.stop("cache-0");
  await site.pass();

  expect(site.status().losses).toBeUndefined();
});

test("a master that is resharded away between two looks, and becomes a replica, is no loss", async () => {
  const site = await formed();
  const [from, to] = [site.server("cache-2"), site.server("cache-1")];

  for (const key of from.data) site.write(to, key);
  from.data.clear();
  from.offset += 100;
  site.tick();
  to.owners = to.owners.map((id) => (id === from.id ? to.id : id));
  to.epoch = ++to.currentEpoch;
  site.elapse(8);
  await site.pass();

  expect([from.source, site.status().losses]).toEqual([to, undefined]);
});
