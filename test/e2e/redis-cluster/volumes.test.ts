import { expect, test } from "vitest";
import { selfSignedCertificate } from "../../certificate.ts";
import { withServer } from "../../lab/redis-cluster/client.ts";
import { podNames } from "../../lab/redis-cluster/manifests.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { formCluster, noElection } from "./rig.ts";

const password = "pä55-word";

test("with volumes, a password and TLS: forms, survives new addresses, and finishes a slot's move", async () => {
  const sandbox = await sandboxForTest("cluster-volumes");
  const { key, cert } = await selfSignedCertificate();
  const lab = { ...sandbox, login: { password, tls: { key, cert, ca: cert } } };
  const stringData = { password, "tls.key": key, "tls.crt": cert, "ca.crt": cert };
  await lab.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "cache" }, stringData });
  const config = [
    noElection,
    "appendonly yes",
    "repl-diskless-sync-delay 0",
    ...["requirepass", "masterauth"].map((name) => `${name} $(cat /secret/password)`),
    "port 0",
    "tls-port 6379",
    "tls-cluster yes",
    "tls-replication yes",
    "tls-cert-file /secret/tls.crt",
    "tls-key-file /secret/tls.key",
    "tls-ca-cert-file /secret/ca.crt",
  ];
  const nodes = { credentials: { secret: "cache" }, tls: { secret: "cache" } };
  const cluster = await formCluster(lab, { config, claims: true, secret: "cache" }, { nodes });
  const [first, second] = await cluster.healed();

  // A mover dies with five of a slot's ten keys moved. Their names are not UTF-8.
  const keys = Array.from({ length: 10 }, (_, index) =>
    Buffer.concat([Buffer.from("{f}"), Buffer.from([0xff, index])]),
  );
  const slot = "3168";
  await withServer(lab, first!.master, (redis) => redis.mset(...keys.flatMap((each) => [each, "kept"])));
  await withServer(lab, second!.master, (redis) =>
    redis.call("CLUSTER", "SETSLOT", slot, "IMPORTING", first!.master.id),
  );
  await withServer(lab, first!.master, async (redis) => {
    await redis.call("CLUSTER", "SETSLOT", slot, "MIGRATING", second!.master.id);
    await redis.call(
      "MIGRATE",
      second!.master.ip!,
      6379,
      "",
      0,
      5000,
      "AUTH",
      password,
      "KEYS",
      ...keys.slice(5),
    );
  });

  // All six come back at new addresses while the slot is open.
  await cluster.replacePods(podNames);
  await cluster.writer.writesAgain();
  const [, target] = await cluster.healed();

  expect(await withServer(lab, target!.master, (redis) => redis.mget(keys))).toEqual(keys.map(() => "kept"));
  expect(await cluster.lost()).toEqual([]);
  expect(await cluster.done()).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^introduce/),
      expect.stringMatching(/^finish moving slot 3168/),
    ]),
  );
  expect(JSON.stringify([await cluster.reknit.journal(), await cluster.status()])).not.toContain(password);
  await cluster.expectNoPage();
});

test("a server that has lost its nodes.conf keeps its keys until a person approves, and then rejoins", async () => {
  const lab = await sandboxForTest("cluster-id");
  const cluster = await formCluster(lab, {
    config: [noElection, "appendonly yes", "repl-diskless-sync-delay 0"],
  });
  const { replica } = (await cluster.healed())[0]!;

  await cluster.crash(replica.name, "nodes.conf");
  await lab.until("it is reported", async () =>
    (await cluster.status()).findings?.some(({ code }) => code === "KeysOutsideCluster"),
  );
  expect(await withServer(lab, replica, (redis) => redis.dbsize())).toBeGreaterThan(0);
  await cluster.approve("reset");
  await cluster.healed();

  // A slot is dropped by mistake, with its keys still there.
  for (const pod of await lab.pods())
    await withServer(lab, pod, (redis) => redis.call("CLUSTER", "DELSLOTS", 3300));
  await cluster.approve("assign");
  await cluster.healed();
  expect(await cluster.lost()).toEqual([]);
});
