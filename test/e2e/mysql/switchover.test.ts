import { execa } from "execa";
import { createConnection } from "mysql2/promise";
import { expect, inject, onTestFinished, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { ask, askColumn, connectAsRoot, viewFrom } from "../../lab/mysql/ask.ts";
import { memberImage } from "../../lab/mysql/image.ts";
import { appAccount, memberPods, mysqlStatefulCluster, mysqlWorkloads } from "../../lab/mysql/manifests.ts";
import { compareCopies, untilOneGroup } from "../../lab/mysql/whole.ts";
import { createOrders, startWriter } from "../../lab/mysql/writer.ts";
import { nodesForTest } from "../harness/nodes.ts";
import { startReknit } from "../harness/reknit.ts";
import { type Sandbox, sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

const statusOf = async ({ kubernetes, namespace }: Sandbox) =>
  (await kubernetes.get(statefulClusters, { namespace, name: "db" }))!.status;

async function rolesIn(lab: Sandbox) {
  const primary = (await untilOneGroup(lab)).find((line) => line.endsWith("PRIMARY"))!.split(" ")[0]!;
  return { primary, other: memberPods.find((pod) => pod !== primary)! };
}

async function untilLabelled(lab: Sandbox, pod: string) {
  await lab.until(`only ${pod} has the label, and Reknit finds the group whole`, async () => {
    const labelled = (await lab.pods("role=primary")).map(({ name }) => name);
    return labelled.join() === pod && (await statusOf(lab)).concerns?.[0]?.ready;
  });
}

/** On a busy machine a probe can time out, and the request is then rightly refused. */
function switchOver(lab: Sandbox, to: string, prepare: () => Promise<unknown> = async () => {}) {
  const command = [inject("command"), "switchover", "db", "--to", to, "--yes"];
  const options = { reject: false, env: { KUBECONFIG: lab.kubeconfig } };
  return lab.untilValue(
    "the request is not refused",
    () => prepare().then(() => execa(process.execPath, command, options)),
    ({ exitCode }) => exitCode !== 1,
  );
}

test.runIf(onLab)(
  "the primary moves on request, without Reknit once it has begun, and off a cordoned node",
  async () => {
    const lab = await sandboxForTest("mysql-switch");
    const nodes = await nodesForTest(lab);
    const workloads = mysqlWorkloads(await lab.image(memberImage), "single-primary", appAccount);
    await lab.apply([...nodes.spread(workloads), mysqlStatefulCluster({}, { roleLabel: { key: "role" } })]);
    const first = await startReknit(lab, { backend: "embedded" });
    const { primary, other } = await rolesIn(lab);
    await ask(lab, primary, createOrders);
    const writer = startWriter(lab);
    onTestFinished(() => writer.stop());
    const writesGoOn = (from = writer.acknowledged.length) =>
      lab.until("the client writes", () => writer.acknowledged.length > from + 3);
    await untilLabelled(lab, primary);
    await writesGoOn();

    // A target that applies nothing is not promoted.
    const lock = await connectAsRoot(lab, other);
    await lock.query("LOCK TABLE shop.orders READ");
    expect(await switchOver(lab, other)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("did not catch up"),
    });
    await writesGoOn();
    lock.destroy();

    // Once it has caught up, it is. A client that sits idle on the old primary is made to look again.
    const latest = writer.acknowledged.at(-1);
    await lab.untilValue(
      `${other} has applied its backlog`,
      () => askColumn(lab, other, `SELECT id FROM shop.orders WHERE id = ${latest}`),
      (ids) => ids.length > 0,
    );
    const idle = await createConnection({
      host: "127.0.0.1",
      port: await lab.forward(primary, 3306),
      user: "app",
    });
    idle.on("error", () => undefined);
    expect(await switchOver(lab, other)).toMatchObject({
      exitCode: 0,
      stdout: `${other} is the primary, and takes writes.`,
    });
    await ask(lab, other, "INSERT INTO shop.orders VALUES (-1, 'test')");
    await untilLabelled(lab, other);
    await lab.until("the idle client is disconnected", () =>
      idle.ping().then(
        () => false,
        () => true,
      ),
    );

    // An open transaction holds the next change halfway, and Reknit stops there. The writes go on, and MySQL finishes.
    const holder = await connectAsRoot(lab, other);
    const open = () => holder.query("ROLLBACK; BEGIN; INSERT INTO shop.orders VALUES (-2, 'test')");
    const following = switchOver(lab, primary, open);
    await lab.until(
      "the change waits",
      async () => (await statusOf(lab)).concerns?.[0]?.state === "SwitchingOver",
    );
    await first.stop();
    await writesGoOn();
    await holder.query("COMMIT");
    writer.acknowledged.push(-1, -2);
    await lab.until("MySQL has finished", async () =>
      (await viewFrom(lab, primary)).includes(`${primary} ONLINE PRIMARY`),
    );
    await writesGoOn();
    const second = await startReknit(lab, { backend: "embedded" });
    expect(await following).toMatchObject({ exitCode: 0 });
    await untilLabelled(lab, primary);

    await Promise.all([primary, other].map(async (pod) => (await nodes.of(pod)).cordon()));
    await untilLabelled(
      lab,
      memberPods.find((pod) => pod !== primary && pod !== other)!,
    );

    expect((await compareCopies(lab, writer)).flatMap(({ lost }) => lost)).toEqual([]);
    const plans = [...(await first.journal()), ...(await second.journal())].filter(
      (entry) => entry.kind === "plan",
    );
    expect(
      plans.flatMap(({ plan }) => plan.findings).filter(({ severity }) => severity === "critical"),
    ).toEqual([]);
    expect((await statusOf(lab)).losses).toBeUndefined();
  },
);
