import { expect, test } from "vitest";
import { sandboxForTest } from "../harness/sandbox.ts";
import { formCluster, noElection } from "./rig.ts";

/** The sync is as it is by default since Redis 7, which leaves five seconds to save a replica. */
const config = [noElection, "repl-diskless-sync yes"];

test("pods that come back blank: a replica, a master, and two masters at once", async () => {
  const lab = await sandboxForTest("cluster-blank");
  const cluster = await formCluster(lab, { config });
  const [first, second, third] = await cluster.healed();

  await cluster.replacePods([first!.replica.name, second!.master.name], 0);
  const [, promoted] = await cluster.healed();
  expect(promoted!.master.name).toBe(second!.replica.name);

  await cluster.replacePods([first!.master.name, third!.master.name], 0);
  await cluster.healed();

  expect((await cluster.lost()).filter(({ replicated }) => replicated)).toEqual([]);
  expect(await cluster.done()).toEqual(
    expect.arrayContaining([expect.stringMatching(/FORCE/), expect.stringMatching(/forget/)]),
  );
  await cluster.expectNoPage();
});

test("a master that restarts empty, with its id or with a new one, does not empty its replica", async () => {
  const lab = await sandboxForTest("cluster-empty");
  const cluster = await formCluster(lab, { config: [...config, "repl-diskless-sync-delay 20"] });
  const [first, second] = await cluster.healed();

  // Reknit is kept from seeing the masters' end, so it meets them only once they are back.
  await cluster.writer.stop();
  await cluster.edit({ paused: true });
  await Promise.all([
    cluster.crash(first!.master.name, "dump.rdb"),
    cluster.crash(second!.master.name, "dump.rdb nodes.conf"),
  ]);
  await lab.until("both are back", async () => {
    const { findings = [], concerns } = await cluster.status();
    return (
      findings.some(({ code }) => code === "MasterCameBackEmpty") &&
      concerns?.[0]?.members?.some(({ role }) => role === "standalone")
    );
  });
  await cluster.edit({ paused: false });

  expect(await lab.until("it is whole", () => cluster.lost().then((lost) => ({ lost })))).toEqual({
    lost: [],
  });
  // Valkey replaces the one with a new id by itself.
  expect(await cluster.done()).toContain(`promote ${first!.replica.name} to master (TAKEOVER)`);
});

test("a shard that is lost with every copy is reported, and its slots are served again only with approval", async () => {
  const lab = await sandboxForTest("cluster-lost");
  const cluster = await formCluster(lab, { config: [noElection, "repl-diskless-sync-delay 0"] });
  const [, , last] = await cluster.healed();

  await cluster.replacePods([last!.master.name, last!.replica.name], 0);
  await cluster.approve("assign");
  await cluster.healed();

  expect(new Set((await cluster.lost()).map(({ key }) => key.slice(0, 3)))).toEqual(new Set(["{a}"]));
  // The pass that forgets the dead replica finds the cluster healthy, and still names that id.
  await lab.untilValue(
    "only the loss is reported",
    async () => (await cluster.status()).findings?.map(({ code }) => code),
    (codes) => codes?.join() === "DataLost",
  );
});
