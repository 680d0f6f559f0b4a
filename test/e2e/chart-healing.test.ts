import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { incidentsCommand } from "../../cli/incidents.ts";
import { replayCommand } from "../../cli/replay.ts";
import { tokenCommand } from "../../cli/token.ts";
import { openEpisode } from "../../shared/fleet/alerts/episodes.ts";
import { incidentSchema } from "../../shared/fleet/incidents/incident.ts";
import { kubernetesClient } from "../../shared/kubernetes/client.ts";
import { serverFromKubeconfig } from "../../shared/kubernetes/kubeconfig.ts";
import { podSocket } from "../../shared/kubernetes/pod-socket.ts";
import { pods, secrets, services, statefulClusters } from "../../shared/kubernetes/resources.ts";
import { readyCondition } from "../../shared/reconcile/status.ts";
import { inProcess, saved } from "../cli/reknit.ts";
import { startLocalAws } from "../lab/aws/local-aws.ts";
import { type Package, packageStack, runPackaged } from "../lab/aws/packaged.ts";
import { startPoller } from "../lab/aws/poller.ts";
import { registerSite } from "../lab/aws/site.ts";
import { kubeconfigWith, tokenOf } from "../lab/chart/accounts.ts";
import { type Release, releaseIn } from "../lab/chart/helm.ts";
import { reknitImage } from "../lab/chart/image.ts";
import { startSqsPod } from "../lab/chart/sqs-pod.ts";
import { redisImage } from "../lab/images/catalog.ts";
import { overfill, untilEvicted } from "../lab/incidents/sentinel-evicted.ts";
import { askRedis, askSentinel } from "../lab/redis/ask.ts";
import { incidentManifests, masterName, redisStatefulCluster, sentinelPods } from "../lab/redis/manifests.ts";
import { runningPods, untilWhole, type WholeCluster } from "../lab/redis/whole.ts";
import { openSandbox, type Sandbox } from "./harness/sandbox.ts";
import { onLab } from "./harness/target.ts";

interface LogLine {
  time: string;
  message: string;
  pass?: string;
  verb?: string;
  target?: { uid?: string };
}

// The tests are the chapters of one story: one release, and one Redis cluster in another namespace.
describe.runIf(onLab)("the chart, in a namespace that enforces the restricted level", () => {
  let ops: Sandbox;
  let shop: Sandbox;
  let release: Release;
  let common: object;
  let formed: WholeCluster;
  let evictedFirst: string;
  let deleted: string;
  let flags: string[];
  let packaging: Promise<Package>;

  const reknitPods = "app.kubernetes.io/name=reknit";

  beforeAll(async () => {
    [ops, shop] = await Promise.all([openSandbox("chart"), openSandbox("chart-shop")]);
    release = releaseIn(ops);
    const [image] = await Promise.all([
      reknitImage(ops),
      ops.kubectl("label", "namespace", ops.namespace, "pod-security.kubernetes.io/enforce=restricted"),
      shop.image(redisImage).then((redis) => shop.apply(incidentManifests(redis))),
    ]);
    // No resync comes to the rescue: each fault must be healed by its own event.
    common = { image, namespaces: [shop.namespace], resync: "1h" };
    // It runs while the first chapters wait for Redis. The chapter that needs it reports its failure.
    packaging = packageStack();
    packaging.catch(() => {});
  });
  afterAll(async () => {
    await release.uninstall();
    await Promise.all([ops.remove(), shop.remove(), packaging.then((built) => built.remove())]);
  });

  /** A fault is listed as an incident's cause only if Reknit saw the last one end, and its own event began the pass. */
  const untilSeenWhole = () =>
    shop.until("Reknit has seen the spec, and the cluster whole", async () => {
      const cache = await shop.kubernetes.get(statefulClusters, { namespace: shop.namespace, name: "cache" });
      const ready = readyCondition(cache!.status);
      return ready?.status === "True" && ready.observedGeneration === cache!.metadata.generation;
    });

  /** Has the kubelet evict a sentinel, and expects its blank successor to be told the master. */
  async function expectEvictionHealed() {
    const evicted = (await runningPods(shop, sentinelPods))[0]!;
    await overfill(shop, evicted);
    await untilEvicted(shop, evicted);

    await shop.untilValue(
      "the finished pod is removed",
      () => shop.pods(sentinelPods),
      (left) => left.every(({ uid }) => uid !== evicted.uid),
    );
    const healed = await untilWhole(shop);
    expect(healed.master.uid).toBe(formed.master.uid);
    expect(await askRedis(shop, healed.master.name, "GET", "order")).toBe("42");
    return evicted;
  }

  const parseLog = (text: string): LogLine[] =>
    text.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
  const logOf = async (name: string) =>
    parseLog(await ops.core.readNamespacedPodLog({ namespace: ops.namespace, name }));

  const timeOf = (log: LogLine[], start: string) =>
    log.find(({ message }) => message.startsWith(start))?.time;

  test("standalone, one of two pods forms the cluster and heals an evicted sentinel", async () => {
    await release.apply({ ...common, mode: "standalone" });
    const both = await ops.readyPods(reknitPods, 2, 300_000);
    formed = await untilWhole(shop);
    await askRedis(shop, formed.master.name, "SET", "order", "42");
    await untilSeenWhole();

    evictedFirst = (await expectEvictionHealed()).name;

    const logs = await Promise.all(both.map(({ name }) => logOf(name)));
    const standbys = logs.filter((log) => !timeOf(log, "Holding the Lease"));
    expect(standbys.map((log) => log.filter(({ pass }) => pass))).toEqual([[]]);
  });

  test("through a rollout the Lease is handed on, one pod acts at a time, and the last one heals", async () => {
    const old = await ops.readyPods(reknitPods, 2);
    const following = Promise.all(old.map(({ name }) => ops.kubectl("logs", "--follow", name)));

    await release.apply({ ...common, mode: "standalone", podAnnotations: { rollout: "1" } });
    await shop.deletePod((await runningPods(shop, sentinelPods))[0]!.name);
    const ended = (await following).map(parseLog);
    await shop.deletePod((await untilWhole(shop)).sentinels[0]!.name);
    await untilWhole(shop);

    const fresh = await Promise.all((await ops.readyPods(reknitPods, 2)).map(({ name }) => logOf(name)));
    const holders = [...ended, ...fresh]
      .flatMap((log) => {
        const began = timeOf(log, "Holding the Lease");
        return began ? [{ log, began, acted: log.filter(({ pass }) => pass).map(({ time }) => time) }] : [];
      })
      .toSorted((a, b) => a.began.localeCompare(b.began));
    const story = holders.flatMap(({ began, acted }) => [began, ...acted]);
    expect(story).toEqual(story.toSorted());
    const last = holders.pop()!;
    expect(fresh).toContain(last.log);
    expect(last.acted).not.toEqual([]);
    expect(new Set(holders.map(({ log }) => log.at(-1)?.message))).toEqual(new Set(["Released the Lease"]));
  });

  /** Calls the API of one pod. */
  async function ask(name: string, token: string, path: string, body?: object) {
    const socket = podSocket(serverFromKubeconfig(ops), { namespace: ops.namespace, name }, 8080);
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const method = body ? "POST" : "GET";
    const sent = request({ method, path: `/v1${path}`, headers, createConnection: () => socket });
    const [answer] = await once(sent.end(JSON.stringify(body)), "response");
    return { status: answer.statusCode, ...Object(await json(answer)) };
  }

  /** A person who has only the chart's Role for the dashboard. */
  async function onCall() {
    await ops.kubectl("create", "serviceaccount", "on-call");
    const binding = [`--role=${release.name}-dashboard`, `--serviceaccount=${ops.namespace}:on-call`];
    await ops.kubectl("create", "rolebinding", "on-call", ...binding);
    return [
      "--kubeconfig",
      await kubeconfigWith(ops, "on-call", await tokenOf(ops, "on-call")),
      "-n",
      ops.namespace,
    ];
  }

  async function storedAlerts() {
    const ref = { namespace: ops.namespace, name: `${release.name}-records` };
    const packed = (await ops.kubernetes.get(secrets, ref))?.data["alert"];
    return packed ? JSON.parse(gunzipSync(Buffer.from(packed, "base64")).toString()) : [];
  }

  test("the history, an open alert and a token outlast every pod, and any replica serves them", async () => {
    flags = await onCall();
    const tokens = (...args: string[]) => inProcess(tokenCommand(), [...args, ...flags]);
    const cache = `/clusters/local/${shop.namespace}/cache`;
    const cluster = { namespace: shop.namespace, name: "cache" };
    const edit = (spec: object) => shop.kubernetes.patch(statefulClusters, cluster, { spec });
    // In approve mode, this would wait for a person too. A count would not do: a dead peer can stand in for a new one.
    await shop.until("the sentinels list each other, and no dead peer", async () => {
      const sentinels = await runningPods(shop, sentinelPods);
      for (const { name } of sentinels) {
        const listed = (await askSentinel(shop, name, "SENTINEL", "SENTINELS", masterName)) as string[][];
        expect(new Set(listed.map((fields) => fields[fields.indexOf("ip") + 1]))).toEqual(
          new Set(sentinels.filter((other) => other.name !== name).map(({ ip }) => ip)),
        );
      }
      return true;
    });
    await untilSeenWhole();
    await edit({ mode: "approve" });
    await untilSeenWhole();
    deleted = (await runningPods(shop, sentinelPods))[0]!.name;
    await shop.deletePod(deleted);
    // A waiting plan pages only after two minutes, and a spec that is not valid pages at once.
    const redis = { selector: { matchExpressions: [{ key: "app", operator: "In" }] } };
    await shop.apply({
      ...redisStatefulCluster({ mode: "observe" }, { redis }),
      metadata: { name: "broken" },
    });
    const token = (await tokens("create", "night shift", "--role=operator", "--site=local")).stdout.trim();
    const [before] = await ops.readyPods(reknitPods, 2);
    await ops.until("a plan waits", async () => (await ask(before!.name, token, cache)).pendingPlans?.[0]);
    const alerts = await ops.untilValue("the alert is stored", storedAlerts, (stored) => stored.length > 0);
    const { items: history } = await ask(before!.name, token, `${cache}/history?limit=100`);
    expect(JSON.stringify(history)).toContain('"result":"done"');

    await ops.kubectl("delete", "pods", "--selector", reknitPods);
    const fresh = (await ops.readyPods(reknitPods, 2)).map(({ name }) => name);

    for (const name of fresh) {
      await ops.until(
        `${name} shows the plan`,
        async () => (await ask(name, token, cache)).pendingPlans?.[0],
      );
      const { items } = await ask(name, token, `${cache}/history?limit=100`);
      expect(items).toEqual(expect.arrayContaining(history.slice(1, 10)));
      expect((await ask(name, token, cache)).heals).not.toEqual([]);
      await ops.until(`${name} shows what needs a person`, async () =>
        JSON.stringify(await ask(name, token, "/findings")).includes("InvalidSpec"),
      );
      expect(await ask(name, "", "/clusters")).toMatchObject({ status: 401 });
    }
    const logs = await Promise.all(fresh.map(logOf));
    expect(await storedAlerts()).toEqual(expect.arrayContaining(alerts));
    await shop.kubectl("delete", "statefulcluster", "broken");
    await ops.untilValue(
      "the alert has ended",
      storedAlerts,
      (stored) => !stored.some(([id, alert]) => id.includes("broken") && openEpisode(alert)),
    );

    const standby = fresh[logs.findIndex((log) => !timeOf(log, "Holding the Lease"))]!;
    // One probe that times out withdraws the plan for a moment.
    const approval = await ops.untilValue(
      "the plan is there to approve",
      async () => {
        const plan = (await ask(standby, token, cache)).pendingPlans[0].id;
        return ask(standby, token, `${cache}/approve`, { plan });
      },
      ({ status }) => status !== 409,
    );
    expect(approval).toMatchObject({ status: 202 });
    // That one approval is all that the fault takes.
    await ops.until("it has healed", async () => (await ask(standby, token, cache)).ready);
    await edit({ mode: "heal" });
    await untilWhole(shop);
    expect(JSON.stringify(await ask(standby, token, `${cache}/history`))).toContain("night shift");
    await tokens("revoke", token);
    expect(await ask(standby, token, "/me")).toMatchObject({ status: 401 });

    const dashboard = execa(process.execPath, ["--import", "tsx", "cli/reknit.ts", "dashboard", ...flags]);
    onTestFinished(() => void dashboard.kill());
    const link = String(
      (await Promise.race([once(dashboard.stdout, "data"), dashboard.then(() => [])]))[0],
    ).trim();
    const opened = () => fetch(link, { redirect: "manual" }).then(({ headers }) => headers.getSetCookie());
    const cookie = (await opened()).map((each) => each.split(";")[0]).join("; ");
    const page = await fetch(new URL("/", link), { headers: { cookie } });
    expect(await page.text()).toContain(`${shop.namespace}/cache`);
    expect(await opened()).toEqual([]);
    const open = async (path: string) => (await fetch(new URL(path, link), { headers: { cookie } })).text();
    const [incident = ""] = /[^"]+\/incidents\/[\d-]+/.exec(await open(`${cache}/incidents`)) ?? [];
    expect(await open(incident)).toMatch(/What people did.*night shift/s);
    const kept = [await open(`/v1${incident}/recording`), ...(await Promise.all(fresh.map(logOf)))];
    for (const secret of [token, ...cookie.split("; ").map((each) => each.split("=")[1])])
      expect(JSON.stringify(kept)).not.toContain(secret);
    dashboard.kill();
    expect((await dashboard).exitCode).toBe(0);
    expect(JSON.parse((await tokens("list", "-o", "json")).stdout).tokens).toMatchObject([
      { name: "night shift", state: "revoked" },
      { name: `system:serviceaccount:${ops.namespace}:on-call`, role: "admin", state: "revoked" },
    ]);
  });

  test("a person finds the incidents that former pods saw, reads them, and replays them from cause to heal", async () => {
    const chart = flags.map((flag) => (flag === "-n" ? "--release-namespace" : flag));
    async function incidents(...args: string[]) {
      const { stdout, error } = await inProcess(incidentsCommand(), ["cache", ...args, ...chart]);
      expect(error).toBeUndefined();
      return stdout;
    }
    const { items } = z
      .object({ items: z.array(incidentSchema) })
      .parse(JSON.parse(await incidents("-o", "json")));

    for (const [cause, people] of [
      // The kubelet reports an eviction in two steps, and either may begin the incident.
      [`Pod ${evictedFirst}: (Evicted|Finished)`, "What people did"],
      [`Pod ${deleted}: `, "night shift \\(token \\w+\\) asked to approve"],
    ] as const) {
      const found = items.find(({ causes }) => causes.some(({ message }) => message.match(`^${cause}`)));
      expect(found, JSON.stringify(items)).toMatchObject({ endedAt: expect.any(String), partial: false });
      expect(await incidents(found!.id)).toMatch(
        new RegExp(`${cause}.*done: point sentinel.*${people}`, "s"),
      );

      const file = await saved("incident.jsonl", await incidents(found!.id, "-o", "recording"));
      expect(await inProcess(replayCommand(), [file])).toMatchObject({
        exitCode: 0,
        stdout: expect.stringMatching(new RegExp(`${cause}.*done .*Whole again.*no difference`, "s")),
      });
    }
    const { tokens } = JSON.parse((await inProcess(tokenCommand(), ["list", "-o", "json", ...flags])).stdout);
    expect(tokens).not.toContainEqual(expect.objectContaining({ state: "active" }));
  });

  test("as a forwarder, its events reach SQS, and the packaged functions heal with the reconciler's token", async () => {
    const [built, sqs] = await Promise.all([packaging, startSqsPod(shop)]);
    const aws = await startLocalAws(undefined, sqs.outside);
    onTestFinished(() => aws.stop());
    const stringData = { AWS_ACCESS_KEY_ID: "local", AWS_SECRET_ACCESS_KEY: "local" };
    await ops.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "keys" }, stringData });

    await release.apply({
      ...common,
      mode: "forwarder",
      site: "paris",
      replicas: 1,
      aws: { region: "us-east-1", queueUrlPrefix: aws.queues.urlPrefix, existingSecret: "keys" },
      reconciler: { createToken: true },
      extraEnv: [{ name: "AWS_ENDPOINT_URL", value: sqs.inside }],
    });
    await ops.untilValue(
      "only the forwarder is left",
      async () =>
        (await ops.core.listNamespacedPod({ namespace: ops.namespace })).items.map(
          ({ spec }) => spec?.serviceAccountName,
        ),
      (accounts) => accounts.every((account) => account === `${release.name}-forwarder`),
    );
    await ops.readyPods(reknitPods, 1);
    const token = await ops.until("the token is issued", async () => {
      const ref = { namespace: ops.namespace, name: `${release.name}-reconciler-token` };
      return atob((await ops.kubernetes.get(secrets, ref))?.data["token"] ?? "");
    });
    await registerSite(aws, "paris", ops, token);
    const logged: string[] = [];
    const functions = runPackaged(built, { env: aws.env, onLine: (line) => logged.push(line) });
    const poller = startPoller(aws.queues, functions.handlers, console);
    onTestFinished(() => poller.stop().then(() => functions.stop()));

    const evicted = await expectEvictionHealed();

    await shop.until("a function has logged the delete", () =>
      parseLog(logged.join("\n")).some(
        ({ verb, target }) => verb === "delete" && target?.uid === evicted.uid,
      ),
    );
  });

  test("the forwarder's account can list pods, and cannot write, read a Secret or reach a database", async () => {
    const kubeconfig = await kubeconfigWith(
      ops,
      "forwarder",
      await tokenOf(ops, `${release.name}-forwarder`),
    );
    const forwarder = kubernetesClient(serverFromKubeconfig({ kubeconfig }));
    const { namespace } = shop;
    const { metadata: pod } = (await forwarder.list(pods, { namespace }))[0]!;
    const cache = { namespace, name: "cache" };

    const attempts = await Promise.allSettled([
      forwarder.get(secrets, { namespace: ops.namespace, name: `${release.name}-reconciler-token` }),
      forwarder.get(secrets, { namespace, name: "any" }),
      forwarder.list(secrets, { namespace }),
      forwarder.delete(pods, pod, pod),
      forwarder.patch(pods, pod, { metadata: { labels: { a: "b" } } }),
      forwarder.create(services, namespace, { metadata: { name: "new" }, spec: { clusterIP: "None" } }),
      forwarder.patch(statefulClusters, cache, { spec: { paused: true } }),
      forwarder.replaceStatus(statefulClusters, { ...cache, resourceVersion: "1" }, {}),
      once(forwarder.connect({ namespace, name: formed.master.name }, 6379), "close"),
    ]);

    expect(attempts).toMatchObject(attempts.map(() => ({ reason: { status: 403 } })));
  });
});
