import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { switchoverAnnotation } from "../../../shared/model/switchover.ts";
import { outOfService } from "../../lab/nodes/node.ts";
import { tags, withServer } from "../../lab/redis-cluster/client.ts";
import { wholeShards } from "../../lab/redis-cluster/whole.ts";
import { nodesForTest } from "../harness/nodes.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";
import { formCluster, noElection } from "./rig.ts";

test.runIf(onLab)(
  "on three nodes: switchovers, a cordon, and the death of a node with two of three masters",
  async () => {
    const lab = await sandboxForTest("cluster-nodes");
    const nodes = await nodesForTest(lab);
    const config = [noElection, "repl-diskless-sync-delay 0"];
    const cluster = await formCluster(lab, { config }, { place: (workloads) => nodes.spread(workloads) });
    const shards = await cluster.healed();
    expect(shards.filter(({ master, replica }) => master.node === replica.node)).toEqual([]);
    expect(new Set(shards.map(({ master }) => master.node)).size).toBe(3);

    async function askToSwitch(to: string) {
      const id = randomUUID();
      const annotations = {
        [switchoverAnnotation]: JSON.stringify({ id, to, at: new Date().toISOString() }),
      };
      await lab.kubernetes.patch(
        statefulClusters,
        { namespace: lab.namespace, name: "cache" },
        { metadata: { annotations } },
      );
      const { message } = await lab.until("the switchover ends", async () => {
        const { switchover } = await cluster.status();
        return switchover?.id === id && switchover.state !== "Moving" && switchover;
      });
      return message;
    }
    /** On a busy machine a probe can time out, and the request is then rightly refused. */
    async function switchOver(to: string) {
      const answer = await lab.untilValue(
        "the request finds the cluster whole",
        () => askToSwitch(to),
        (message) => !message.startsWith("The cluster is not whole."),
      );
      await cluster.healed();
      return answer;
    }
    const [{ master, replica }, moved] = [shards[0]!, shards[1]!];
    for (const target of [moved.replica, moved.master]) {
      // Redis 6.2.5 leaves a demoted master paused for ten seconds, and it applies nothing meanwhile.
      const { key } = await lab.until("the client has written to the shard", () =>
        cluster.writer.acknowledged.findLast((write) => write.key.startsWith(`{${tags[1]!.tag}}`)),
      );
      await lab.until(`${target.name} has that write`, () =>
        withServer(lab, target, async (redis) => (await redis.keys(key)).length > 0),
      );
      expect(await switchOver(target.name)).toBe(`${target.name} is the master, and takes writes.`);
    }
    expect(await switchOver(moved.replica.name)).toContain("Redis would not elect it again yet");

    const node = await nodes.of(master.name);
    await node.cordon();
    await lab.until(
      "the master has left the node",
      async () => (await wholeShards(lab))[0]!.master.name === replica.name,
    );
    await node.uncordon();
    await cluster.healed();
    expect(await cluster.lost()).toEqual([]);

    // The replica's node now has two masters, so Redis could elect nobody without them.
    const crowded = await nodes.of(replica.name);
    await crowded.stop();
    await crowded.untilNotReady();
    expect(await cluster.done()).not.toContainEqual(expect.stringMatching(/^promote/));
    await crowded.taint(outOfService);
    await cluster.healed();

    expect(await cluster.done()).toContainEqual(expect.stringMatching(/TAKEOVER/));
    expect((await cluster.lost()).filter(({ replicated }) => replicated)).toEqual([]);
    await cluster.expectNoPage();
  },
);
