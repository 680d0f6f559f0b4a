import { expect, onTestFinished, test } from "vitest";
import { ask, askColumn, viewFrom } from "../../lab/mysql/ask.ts";
import { memberImage } from "../../lab/mysql/image.ts";
import { memberPods, mysqlStatefulCluster, mysqlWorkloads } from "../../lab/mysql/manifests.ts";
import { untilOneGroup } from "../../lab/mysql/whole.ts";
import { createOrders, startWriter } from "../../lab/mysql/writer.ts";
import { outOfService } from "../../lab/nodes/node.ts";
import { outcomesIn } from "../../outcomes.ts";
import { untilReported } from "../harness/findings.ts";
import { nodesForTest } from "../harness/nodes.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

test.runIf(onLab)(
  "two nodes lose power in turn and the first stays off: the group goes on only once that one is out of service",
  async () => {
    const lab = await sandboxForTest("mysql-nodes");
    const nodes = await nodesForTest(lab);
    const workloads = mysqlWorkloads(await lab.image(memberImage), "single-primary");
    await lab.apply([...nodes.spread(workloads), mysqlStatefulCluster()]);
    const reknit = await startReknit(lab, { backend: "embedded", resyncMs: 10_000 });
    const view = await untilOneGroup(lab);
    const primary = memberPods.find((pod) => view.includes(`${pod} ONLINE PRIMARY`))!;
    const others = memberPods.filter((pod) => pod !== primary);
    const dead = await nodes.of(primary);
    await ask(lab, primary, createOrders);
    const writer = startWriter(lab);
    onTestFinished(() => writer.stop());
    await lab.until("the group takes writes", () => writer.acknowledged.length > 10);
    const earlier = (await reknit.journal()).length;
    const groupsMade = async () =>
      outcomesIn((await reknit.journal()).slice(earlier)).filter(
        ({ verb, result }) => ["force-quorum", "bootstrap"].includes(verb) && result === "done",
      );

    await dead.stop();
    // If both went at once, the last commits could be only on the dead node, and a person would have to decide.
    const pair = await lab.untilValue(
      "the other two go on",
      () => viewFrom(lab, others[0]!),
      (lines) => lines.length === 2 && lines.some((line) => line.endsWith(" ONLINE PRIMARY")),
    );
    const rebooted = others.find((pod) => pair.includes(`${pod} ONLINE PRIMARY`))!;
    const survivor = others.find((pod) => pod !== rebooted)!;
    await untilReported(lab, "db", "NodeNotReady", dead.name);
    const other = await nodes.of(rebooted);
    await other.stop();
    await other.start();

    await lab.until(`${rebooted} answers again`, () => viewFrom(lab, rebooted));
    expect(await untilReported(lab, "db", "NodeNotReady", dead.name)).toContain(`data-${primary}`);
    await untilReported(lab, "db", "QuorumBlocked", `cannot see ${primary}`);
    expect(await groupsMade()).toEqual([]);
    expect(await askColumn(lab, survivor, "SELECT @@super_read_only")).toEqual(["1"]);

    await dead.taint(outOfService);

    await lab.untilValue(
      "the two that are left are one group",
      () => viewFrom(lab, rebooted),
      (lines) => lines.length === 2 && lines.every((line) => line.includes(" ONLINE ")),
      300_000,
    );
    const before = writer.acknowledged.length;
    await lab.until("the group takes writes again", () => writer.acknowledged.length > before);
    const acknowledged = writer.acknowledged.map(String);
    for (const pod of [rebooted, survivor])
      await lab.until(`${pod} holds every acknowledged write`, async () => {
        const held = await askColumn(lab, pod, "SELECT id FROM shop.orders");
        return acknowledged.every((id) => held.includes(id));
      });
    // Now and then MySQL hangs just after a forced quorum. Reknit then stops that group, and starts it again.
    const reported = JSON.stringify((await reknit.journal()).slice(earlier));
    expect(await groupsMade()).toHaveLength(reported.includes('"GroupHung"') ? 2 : 1);
    expect(await untilReported(lab, "db", "VolumeOutOfReach")).toContain(`pvc/data-${primary}`);
  },
);
