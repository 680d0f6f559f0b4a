import { afterAll, describe, expect, test } from "vitest";
import { mongodbStatefulSet } from "../../lab/mongodb/manifests.ts";
import { outOfService } from "../../lab/nodes/node.ts";
import { type LabNodes, startNodes } from "../../lab/nodes/nodes.ts";
import { untilReported } from "../harness/findings.ts";
import { onLab } from "../harness/target.ts";
import { podsUpTo, sharedSet } from "./set.ts";

describe.runIf(onLab)("a set with a member on each of three nodes", () => {
  const three = podsUpTo(3);
  let nodes: LabNodes;
  const set = sharedSet({
    name: "mongodb-nodes",
    pods: three,
    async layout(lab) {
      nodes = await startNodes(lab);
      return { hasKeyFile: false };
    },
    workloads: (layout) => nodes.spread([mongodbStatefulSet(layout)]),
  });
  afterAll(() => nodes?.remove());

  test("the primary leaves a cordoned node, with every write", async () => {
    const first = await set.expectWhole(three);
    const node = await nodes.of(first);

    await node.cordon();

    await set.lab.until("the primary has moved", async () => (await set.untilWhole(three)) !== first);
    await set.expectWhole(three);
    await node.uncordon();
  });

  test("members on two dead nodes are forced out only once those are out of service, and a person agrees", async () => {
    const primary = await set.untilWhole(three);
    const [secondary, survivor] = three.filter((pod) => pod !== primary) as [string, string];
    const dead = await Promise.all([secondary, primary].map((pod) => nodes.of(pod)));

    // The survivor is then part of every majority, so it has each write that was acknowledged.
    await dead[0]!.stop();
    await set.untilWrites();
    await dead[1]!.stop();

    for (const { name } of dead) await untilReported(set.lab, "db", "NodeNotReady", name);
    expect(await set.membership()).not.toHaveProperty("pendingPlan");

    for (const node of dead) await node.taint(outOfService);
    await untilReported(set.lab, "db", "ApprovalNeeded", "would be lost");
    await set.approve(`force-config ${survivor}`);

    await set.untilWrites();
    expect(await set.writer.lackedBy(survivor)).toEqual([]);
    await set.lab.until("Reknit sees the writes", async () => (await set.membership())?.state === "Degraded");
    expect((await set.status()).losses?.filter(({ severity }) => severity === "critical") ?? []).toEqual([]);
  });
});
