import { expect, onTestFinished, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { blankLayout, defaultTimings } from "../../chaos/redis/layouts.ts";
import { untilAdopted } from "../../chaos/subject.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis } from "../../lab/redis/ask.ts";
import { redisStatefulCluster } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { outcomesIn } from "../../outcomes.ts";
import { nodesForTest } from "../harness/nodes.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";
import { startWriter } from "./writer.ts";

test.runIf(onLab)(
  "the master leaves a cordoned node, and its drain loses no write and pages nobody",
  async () => {
    const lab = await sandboxForTest("redis-drain");
    const nodes = await nodesForTest(lab);
    const layout = blankLayout(defaultTimings, ["replicaof 127.0.0.1 6379", "repl-diskless-sync-delay 0"]);
    await lab.apply([...nodes.spread(layout.workloads(await lab.image(redisImage))), redisStatefulCluster()]);
    const reknit = await startReknit(lab, { backend: "embedded" });
    const { master } = await untilWhole(lab);
    await untilAdopted(lab, "cache");
    const writer = startWriter(lab, { hasty: true });
    onTestFinished(() => writer.stop());
    await lab.until("the client writes", () => writer.acknowledged.length > 20);
    const node = await nodes.of(master.name);

    await node.cordon();
    await lab.until("the master has moved", async () => (await untilWhole(lab)).master.name !== master.name);
    await node.drain();
    const after = await untilWhole(lab);

    const before = writer.acknowledged.length;
    await lab.until("the client writes", () => writer.acknowledged.length > before + 20);
    const keys = [...writer.acknowledged];
    expect(await askRedis(lab, after.master.name, "EXISTS", ...keys)).toBe(keys.length);
    const journal = await reknit.journal();
    const moves = outcomesIn(journal);
    expect(moves.filter(({ verb, result }) => verb === "switchover" && result === "done")).toHaveLength(1);
    const { status } = (await lab.kubernetes.get(statefulClusters, {
      namespace: lab.namespace,
      name: "cache",
    }))!;
    expect([status.losses, status.findings?.filter(({ severity }) => severity === "critical")]).toEqual([
      undefined,
      [],
    ]);
  },
);
