import { expect, onTestFinished, test } from "vitest";
import type { FinishedPass } from "../../../shared/reconcile/pass.ts";
import { containerOf, signalAll } from "../../chaos/faults/container.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis } from "../../lab/redis/ask.ts";
import { incidentManifests } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { untilReported } from "../harness/findings.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

// The lab's own cgroups lead to the process that is frozen.
test.runIf(onLab)(
  "notices a master that refuses writes, and a frozen replica, with no event and no resync",
  async () => {
    const lab = await sandboxForTest("redis-no-event");
    await lab.apply(incidentManifests(await lab.image(redisImage)));
    const passes: FinishedPass[] = [];
    await startReknit(lab, {
      backend: "embedded",
      resyncMs: 86_400_000,
      afterPass: (pass) => void passes.push(pass),
    });
    const {
      master,
      replicas: [replica],
    } = await untilWhole(lab);
    const reasons = () => passes.flatMap(({ triggers }) => triggers.map(({ reason }) => reason));
    async function untilAtRest() {
      await lab.until("Reknit finds it healthy, and asks for no recheck", () => {
        const result = passes.at(-1)?.result;
        return result?.reports[0]?.status?.ready === true && result.lookAgainMs === undefined;
      });
      passes.length = 0;
    }
    /** Only Reknit goes on sending INFO over a port-forward. Redis numbers its connections in order. */
    async function polledConnection() {
      const clients = String(await askRedis(lab, master.name, "CLIENT", "LIST"));
      return /^id=(\d+) addr=127\.0\.0\.1.* age=([3-9]|\d\d+) idle=[01] .* cmd=info /m.exec(clients)?.[1];
    }
    await untilAtRest();
    await lab.until("Reknit has kept a connection to the master", polledConnection);
    const newest = Number(await askRedis(lab, master.name, "CLIENT", "ID"));

    await askRedis(lab, master.name, "CONFIG", "SET", "min-replicas-to-write", "5");
    await untilReported(lab, "cache", /./, "min-replicas-to-write");
    await askRedis(lab, master.name, "CONFIG", "SET", "min-replicas-to-write", "0");
    await lab.until("the change has caused a pass", () => reasons().includes("ServerChanged"));
    await untilAtRest();
    expect(Number(await lab.until("it polls again", polledConnection))).toBeLessThan(newest);

    const container = await containerOf(lab, replica!);
    onTestFinished(() => signalAll(container, "SIGCONT"));
    await signalAll(container, "SIGSTOP");
    await untilReported(lab, "cache", "MemberUnreachable", replica!.name);
    await lab.until("the silence has caused a pass", () => reasons().includes("ServerSilent"));
  },
);
