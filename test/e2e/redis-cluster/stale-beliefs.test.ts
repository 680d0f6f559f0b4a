import { expect, test } from "vitest";
import { chosenServer } from "../../lab/images/servers.ts";
import { withServer } from "../../lab/redis-cluster/client.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { formCluster, noElection } from "./rig.ts";

// Valkey gets into neither state: it follows a slot's new owner, and dials a master's new address, by itself.
const onRedis = test.runIf(chosenServer("redis").name !== "valkey");

onRedis("servers that wait for a slot's former owner, or dial a master's former address", async () => {
  const lab = await sandboxForTest("cluster-beliefs");
  const config = [noElection, "appendonly yes", "repl-diskless-sync-delay 0"];
  const cluster = await formCluster(lab, { config, claims: true });
  const [first, second, third] = await cluster.healed();
  const podNamed = async (name: string) => (await lab.pods()).find((pod) => pod.name === name)!;
  const ask = async (name: string, command: string, ...words: (string | number)[]) =>
    String(await withServer(lab, await podNamed(name), (redis) => redis.call(command, ...words)));
  const untilDone = (summary: RegExp) =>
    lab.until(`${summary} is done`, async () => (await cluster.done()).some((done) => summary.test(done)));

  // A mover dies after its first command, and then the slot's owner fails over.
  await ask(second!.master.name, "CLUSTER", "SETSLOT", 3168, "IMPORTING", first!.master.id);
  await lab.exec(first!.master.name, "killall -STOP redis-server");
  await ask(first!.replica.name, "CLUSTER", "FAILOVER", "FORCE");
  await untilDone(/owns slot 3168/);
  await lab.exec(first!.master.name, "killall -CONT redis-server");

  // Both restart at new addresses. Only the replica suspects its peer, so it alone takes a third server's word.
  await cluster.edit({ paused: true });
  await cluster.replacePods([third!.master.name, third!.replica.name]);
  await lab.until("the replica lists its master's new address", async () => {
    await ask(third!.replica.name, "CONFIG", "SET", "cluster-node-timeout", 1000);
    const { ip } = await podNamed(third!.master.name);
    return (await ask(third!.replica.name, "CLUSTER", "NODES")).includes(`${third!.master.id} ${ip}:`);
  });
  await ask(third!.replica.name, "CONFIG", "SET", "cluster-node-timeout", 600_000);
  expect(await ask(third!.replica.name, "INFO")).toContain(`master_host:${third!.master.ip}\r`);
  await cluster.edit({ paused: false });
  await untilDone(/dialling/);

  // The owner never heard of the move, so it is undone.
  await cluster.healed();
  expect(await cluster.done()).toContainEqual(`close slot 3168 on ${second!.master.name}`);

  // With no memory of the replica, its promotion needs approval. Meanwhile it must not copy the stranger.
  const { master, replica } = (await cluster.healed())[2]!;
  await cluster.writer.stop();
  await cluster.edit({ paused: true });
  await ask(replica.name, "CONFIG", "SET", "masterauth", "holds back the sync");
  await cluster.crash(master.name, "nodes.conf");
  await lab.until("the replica has met the stranger", async () =>
    (await ask(replica.name, "CLUSTER", "NODES")).includes("noaddr"),
  );
  await lab.kubectl(
    "patch",
    "statefulcluster",
    "cache",
    "--subresource=status",
    "--type=merge",
    '--patch={"status":{"memory":null}}',
  );
  await cluster.edit({ paused: false });
  await lab.until("it dials nobody", async () =>
    (await ask(replica.name, "INFO")).includes("master_host:\r"),
  );
  await ask(replica.name, "CONFIG", "SET", "masterauth", "");
  await cluster.approve("promote");
  await cluster.approve("reset");
  const { lost } = await lab.until("it is whole", async () => ({ lost: await cluster.lost() }));
  // The frozen master may have taken one last write as it woke.
  expect(lost.filter(({ replicated, pod }) => replicated || pod !== first!.master.name)).toEqual([]);
});
