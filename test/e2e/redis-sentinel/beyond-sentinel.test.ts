import { readFile } from "node:fs/promises";
import { test } from "vitest";
import { redisImage } from "../../lab/images/catalog.ts";
import { askSentinel, type RedisLab, sentinelInfo } from "../../lab/redis/ask.ts";
import { masterName, sentinelPods } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { expectEverywhere, untilGone, verbsDone, writeEverywhere } from "./witness.ts";

test("in the plain example, fails over although ghost sentinels block the election, and then clears them", async () => {
  const sandbox = await sandboxForTest("redis-ghosts");
  const lab: RedisLab = { ...sandbox, login: { password: "s3cret" } };
  const example = await readFile("infra/examples/redis-sentinel/plain.yaml", "utf8");
  await lab.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "cache-auth" },
    stringData: lab.login,
  });
  await lab.apply(example.replaceAll("redis:8", await lab.image(redisImage)));
  await lab.kubectl("scale", "deployment/cache-sentinel", "--replicas=6");
  const forming = await startReknit(lab, { backend: "embedded" });
  const formed = await untilWhole(lab, { sentinels: 6 });
  await writeEverywhere(lab, formed, "order");
  await forming.stop();

  await lab.kubectl("scale", "deployment/cache-sentinel", "--replicas=3");
  const sentinels = await lab.untilValue(
    "three sentinels are left",
    () => lab.pods(sentinelPods),
    ({ length }) => length === 3,
  );
  await lab.deletePod(formed.master.name);
  await untilGone(lab, formed.master);
  await lab.untilValue(
    "Sentinel says that it cannot fail over",
    () => askSentinel(lab, sentinels[0]!.name, "SENTINEL", "CKQUORUM", masterName).catch(String),
    (reply) => String(reply).includes("NOQUORUM"),
  );
  const reknit = await startReknit(lab, { backend: "embedded" });

  await expectEverywhere(lab, await untilWhole(lab), "order");
  await lab.until("the promotion is in the journal", async () =>
    (await verbsDone(reknit)).includes("promote"),
  );
  await lab.untilValue(
    "every sentinel lists only live servers",
    () => Promise.all(sentinels.map(({ name }) => sentinelInfo(lab, name))),
    (groups) => groups.every((group) => group["num-other-sentinels"] === "2" && group["num-slaves"] === "2"),
  );
});
