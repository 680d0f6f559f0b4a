// Runs a fleet in real time, counts what AWS would charge for, and prices a month of it. It needs no lab.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { sqsQueue } from "../../../shared/adapters/aws/queue.ts";
import { milliseconds } from "../../../shared/base/duration.ts";
import { silent } from "../../../shared/base/log.ts";
import { everything } from "../../../shared/fleet/state/rank.ts";
import { rowRenewMs } from "../../../shared/fleet/state/recorder.ts";
import { sweepEveryMs, sweepMs } from "../../../shared/fleet/sweep/sweep.ts";
import { startForwarder } from "../../../shared/forwarder/forwarder.ts";
import { serverFromKubeconfig } from "../../../shared/kubernetes/kubeconfig.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { bundledAtOnce } from "../../../shared/runtime/bundled-resyncs.ts";
import { packageStack } from "../../lab/aws/packaged.ts";
import { registerSite } from "../../lab/aws/site.ts";
import { waiting } from "../../lab/until.ts";
import { chartDefaults } from "../fleet/chart.ts";
import { startSite } from "../fleet/site/site.ts";
import { report } from "../report.ts";
import { bill, billedMs, fixedBill, mapUsage, resourcesOf, total, type Usage } from "./bill.ts";
import { assumed, places } from "./prices.ts";
import { startRelay, tripsInSequence } from "./relay.ts";
import { startMeteredStack } from "./stack.ts";

const flags = new Command()
  .option("--sites <count>", "how many sites to run", Number, 10)
  .option("--clusters <count>", "clusters in each site", Number, 10)
  .option("--replicas <count>", "forwarders in each site", Number, chartDefaults.replicas)
  .option("--resync <duration>", "the forwarders' period", milliseconds, chartDefaults.resyncMs)
  .parse()
  .opts<{ sites: number; clusters: number; replicas: number; resync: number }>();

const fleetSize = flags.sites * flags.clusters;
const heals = 5;
const cycleMs = Math.ceil(rowRenewMs / flags.resync) * flags.resync;
/** Each row, first written at the start, is renewed exactly once in this time. */
const idle = { fromMs: Math.max(rowRenewMs + flags.resync - cycleMs, 10_000), forMs: cycleMs };
const { until } = waiting(async () => "");

const built = await packageStack();
const stack = await startMeteredStack(built);
const sites = await Promise.all(
  Array.from({ length: flags.sites }, async (_, index) => {
    const name = `site-${index}`;
    const site = await startSite(flags.clusters);
    const relay = await startRelay(site.port);
    const [direct, relayed] = [join(built.folder, name), join(built.folder, `${name}-relayed`)];
    await writeFile(direct, site.kubeconfig());
    await writeFile(relayed, site.kubeconfig(relay.port));
    await registerSite(stack.aws, name, { kubeconfig: relayed });
    return { ...site, name, relay, server: serverFromKubeconfig({ kubeconfig: direct }) };
  }),
);
const first = sites[0]!;
const sum = (of: (site: typeof first) => number) => sites.reduce((all, site) => all + of(site), 0);
const sweep = () => stack.functions.invoke("sweep", {}, sweepMs);

function forward({ name: site, server }: typeof first, resyncMs: number) {
  const queue = sqsQueue(stack.aws.queues);
  const forwarders = Array.from({ length: flags.replicas }, () =>
    startForwarder({ server, site, queue, log: silent, resyncMs }),
  );
  return () => Promise.all(forwarders.map((forwarder) => forwarder.stop()));
}

function usedSoFar(): Usage {
  return {
    ...stack.used.clusters,
    sentBytes: sum(({ relay }) => relay.sent),
    receivedBytes: sum(({ relay }) => relay.received),
    passes: sum(({ seen }) => seen.passes),
    apiRequests: sum(({ seen }) => seen.requests),
    portForwards: sum(({ seen }) => seen.tunnels),
  };
}

async function usedBy(work: () => Promise<unknown>, read = usedSoFar) {
  const before = read();
  await work();
  const after = read();
  return mapUsage((name) => after[name] - before[name]);
}

/** A row's size sets the price of each renewal, so the rows get the history that a month of heals leaves. */
async function giveRowsTheirHistory() {
  const fleet = dynamoFleet(stack.aws.table);
  const past = () => ({
    time: new Date(Date.now() - Math.random() * assumed.monthSeconds * 1000).toISOString(),
    afterMs: Math.round(1000 + Math.random() * 9000),
  });
  const rows = await until("every cluster has a row", async () => {
    const found = await fleet.rankedClusters({ ...everything, limit: fleetSize });
    return found.length === fleetSize && found;
  });
  for (const row of rows)
    await fleet.putCluster({ ...row, heals: Array.from({ length: assumed.healsEachMonth }, past) });
}

async function measureIdle() {
  // Cold starts are not counted, and on a busy machine would leave failed messages to come back later.
  for (let count = 0; count < 10; count++) await onePass();
  const stops: (() => Promise<unknown>)[] = [];
  for (const site of sites) {
    stops.push(forward(site, flags.resync));
    await until(`the clusters of ${site.name} are Ready`, () => site.ready() === flags.clusters);
  }
  const settled = sleep(idle.fromMs);
  await giveRowsTheirHistory();
  await Promise.all([settled, sweep()]);
  console.error(`Counting for ${idle.forMs / 1000} s`);
  const schedule = setInterval(() => void sweep(), sweepEveryMs);
  const [clusters, sweeps] = await Promise.all([
    usedBy(() => sleep(idle.forMs)),
    usedBy(
      () => sleep(idle.forMs),
      () => ({ ...stack.used.sweep }),
    ),
  ]);
  clearInterval(schedule);
  await Promise.all(stops.map((stop) => stop()));
  if (clusters.passes > 1.1 * fleetSize * (idle.forMs / flags.resync))
    throw new Error("The idle fleet had more passes than resyncs. Is the machine too busy to measure on?");
  return { clusters, sweeps };
}

async function measureHeals() {
  const heal = () => first.replaceSentinel(1200).then(() => first.quiet(2500));
  const stop = forward(first, milliseconds("24h"));
  await sleep(2000).then(heal);
  const usage = await usedBy(async () => {
    for (let count = 0; count < heals; count++) await heal();
  });
  await stop();
  return usage;
}

function onePass() {
  const event = newEvent("cluster-changed", { site: first.name, namespace: "team-0", name: "cache" }, {});
  const now = String(Date.now());
  const attributes = {
    SenderId: "000000000000",
    SentTimestamp: now,
    ApproximateFirstReceiveTimestamp: now,
    ApproximateReceiveCount: "1",
  };
  const Records = [{ messageId: event.id, body: JSON.stringify(event), attributes }];
  return stack.functions.invoke("cluster-changed", { Records }, 30_000);
}

async function measure() {
  try {
    const { clusters, sweeps } = await measureIdle();
    console.error("Healing, and counting round trips");
    const healing = await measureHeals();
    const aws = await tripsInSequence([stack.relay], onePass);
    const trips = { aws, site: await tripsInSequence([first.relay], onePass) };
    if (sum((site) => site.ready()) < fleetSize) throw new Error("Some clusters are not Ready.");
    return { clusters, sweeps, healing, trips };
  } finally {
    await stack.stop();
    for (const site of sites) site.close();
    await built.remove();
  }
}

const { clusters, sweeps, healing, trips } = await measure();
const memoryMb = Number(resourcesOf(built.template, "Lambda::Function")[0]!.Properties["MemorySize"]);
const shape = { memoryMb, trips };
// Only a heal sleeps, so only its wall time counts.
const resyncing = {
  ...clusters,
  waves: Math.max(clusters.passes / bundledAtOnce, clusters.invocations / flags.replicas),
  wallMs: 0,
};
const eachResync = mapUsage((name) => resyncing[name] / fleetSize / (idle.forMs / flags.resync));
const eachHeal = mapUsage((name) => ({ ...healing, waves: healing.passes })[name] / heals);
const eachSweep = mapUsage((name) => ({ ...sweeps, wallMs: 0 })[name] / sweeps.invocations);
const inAMonth = (everyMs: number) => (assumed.monthSeconds * 1000) / everyMs;
const month = {
  ...mapUsage((name) => eachResync[name] * inAMonth(flags.resync) + eachHeal[name] * assumed.healsEachMonth),
  // Stored bytes of resyncs are first rows and locks, which do not pile up.
  storedBytes: eachHeal.storedBytes * assumed.healsEachMonth,
  secretCalls: (assumed.warmInstances * flags.sites * inAMonth(assumed.tokenKeptSeconds * 1000)) / fleetSize,
};
const near = places["in the region"];
const fixed = {
  ...fixedBill(built.template, { metrics: stack.metrics.size, secrets: flags.sites + 1 }),
  "the sweep": total(bill(eachSweep, shape, near)) * inAMonth(sweepEveryMs),
};

function table(title: string, columns: Record<string, Record<string, number>>) {
  const rows: Record<string, Record<string, number>> = {};
  for (const [column, values] of Object.entries(columns))
    for (const [row, value] of Object.entries(values))
      (rows[row] ??= {})[column] = Number(value.toPrecision(3));
  console.log(title);
  console.table(rows);
}

const timed = (usage: Usage) => ({ ...usage, "billed ms (computed)": billedMs(usage, shape, near) });
table(`Measured. A pass waits for ${trips.aws} round trips to AWS and ${trips.site} to its site.`, {
  "a cluster's resync": timed(eachResync),
  "a heal": timed(eachHeal),
  "a sweep": timed(eachSweep),
});
const bills = Object.entries(places).map(([name, place]) => [name, bill(month, shape, place)] as const);
table("Dollars for each cluster a month, by where its site is.", Object.fromEntries(bills));
table("Dollars for the stack a month.", { fixed });
const { logs: _logs, data: _data, journal: _journal, ...requestsAndCompute } = bills[0]![1];
report([
  {
    measure: "A cluster's requests and compute",
    unit: "$ a month",
    reknit: total(requestsAndCompute),
    atMost: 0.25,
  },
  ...bills.map(([name, lines]) => ({
    measure: `With logs, storage and data, for sites ${name}`,
    unit: "$ a month",
    reknit: total(lines),
  })),
  { measure: "Fixed cost of the stack", unit: "$ a month", reknit: total(fixed) },
]);
