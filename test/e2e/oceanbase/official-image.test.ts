import { readFile } from "node:fs/promises";
import { quantityToScalar } from "@kubernetes/client-node/dist/util.js";
import { expect, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { outcomesIn } from "../../outcomes.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

const minutes = 60_000;
const example = new URL("../../../infra/examples/oceanbase/statefulset.yaml", import.meta.url);

test.runIf(!onLab)(
  "forms the example's cluster on the official image",
  { timeout: 40 * minutes },
  async ({ skip }) => {
    const lab = await sandboxForTest("oceanbase-official");
    const { items } = await lab.core.listNode();
    const room = items.map(({ status }) => {
      const amount = (name: string) => Number(quantityToScalar(status?.allocatable?.[name] ?? "0"));
      return Math.floor(Math.min((amount("cpu") - 1) / 2, (amount("memory") / 2 ** 30 - 1) / 10));
    });
    skip(
      room.reduce((sum, servers) => sum + Math.max(servers, 0), 0) < 3,
      "the nodes have no room for three servers of 2 CPUs and 10 GiB",
    );

    const reknit = await startReknit(lab, { backend: "embedded" });
    await lab.apply(await readFile(example, "utf8"));
    await lab.readyPods("app=ob", 3, 30 * minutes);
    await lab.untilValue(
      "the cluster is Ready",
      () => lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "ob" }),
      (cluster) =>
        cluster!.status.conditions!.some(({ type, status }) => type === "Ready" && status === "True"),
    );

    const outcomes = outcomesIn(await reknit.journal());
    expect(outcomes.filter(({ verb }) => verb === "bootstrap")).toHaveLength(1);
  },
);
