import { expect, onTestFinished, test } from "vitest";
import { mongodbImage } from "../../lab/images/catalog.ts";
import { mongodbClients } from "../../lab/mongodb/clients.ts";
import {
  type Layout,
  mongodbSecret,
  mongodbStatefulCluster,
  mongodbStatefulSet,
} from "../../lab/mongodb/manifests.ts";
import { startWriter } from "../../lab/mongodb/writer.ts";
import { untilReported } from "../harness/findings.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { podsUpTo } from "./set.ts";

test("a server that ran alone keeps its data in a new set, a leaving member is removed, and a second set is reported", async () => {
  const lab = await sandboxForTest("mongodb-plain");
  const before = `if [ $HOSTNAME = db-1 ] && [ ! -e /data/WiredTiger ]; then exec mongod --dbpath /data --bind_ip_all --wiredTigerCacheSizeGB 0.25; fi`;
  const layout: Layout = { image: await lab.image(mongodbImage), hasKeyFile: false, before };
  const clients = mongodbClients(lab, layout);
  onTestFinished(() => clients.close());
  await lab.apply([mongodbSecret(layout), mongodbStatefulSet(layout), mongodbStatefulCluster(layout)]);
  await startReknit(lab, { backend: "embedded", resyncMs: 3000 });
  await untilReported(lab, "db", "NotAReplicaSet", "db-1");
  const old = async (pod: string) => (await clients.of(pod)).db("shop").collection("old");
  await (await old("db-1")).insertOne({}, { writeConcern: { journal: true } });

  await lab.deletePod("db-1");
  const primary = await lab.until("the set is whole", () => clients.primaryOfWhole(podsUpTo(3)));
  expect(await (await old(primary)).countDocuments()).toBe(1);

  const writer = startWriter(clients, podsUpTo(3));
  onTestFinished(() => writer.stop());
  await lab.until("the client writes", () => writer.acknowledged.length > 0);
  await lab.kubectl("scale", "statefulset", "db", "--replicas=2");
  await lab.until("db-2 is removed", () => clients.primaryOfWhole(podsUpTo(2)));
  expect(await lab.until("db-0 has caught up", () => writer.lackedBy("db-0"))).toEqual([]);

  await lab.kubectl(
    "patch",
    "statefulcluster",
    "db",
    "--type=merge",
    '--patch={"spec":{"mongodb":{"configuredBy":"operator"}}}',
  );
  await lab.apply(mongodbStatefulSet({ ...layout, name: "stray", replicas: 1 }));
  await untilReported(lab, "db", "LeftToOperator");
  await clients.ask("stray-0", {
    replSetInitiate: { _id: "rs0", members: [{ _id: 0, host: "localhost:27017" }] },
  });
  await untilReported(lab, "db", "TwoSets", "stray-0 in rs0");
});
