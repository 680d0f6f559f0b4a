// Deletes pod 0 of a group again and again, and times its rejoin by Reknit and by hand in turn. The lab must be up.
import { createInterface } from "node:readline";
import { Command } from "commander";
import pRetry from "p-retry";
import { serverFromKubeconfig } from "../../../shared/kubernetes/kubeconfig.ts";
import { pathOf, pods } from "../../../shared/kubernetes/resources.ts";
import { request } from "../../../shared/kubernetes/transport.ts";
import { target } from "../../e2e/harness/target.ts";
import { ask } from "../../lab/mysql/ask.ts";
import { replacePod } from "../../lab/mysql/faults.ts";
import { memberImage } from "../../lab/mysql/image.ts";
import { holdFile, mysqlStatefulCluster, mysqlWorkloads } from "../../lab/mysql/manifests.ts";
import { untilOneGroup } from "../../lab/mysql/whole.ts";
import { createSandbox } from "../../lab/sandbox/sandbox.ts";
import { rotated, switchOnReknit } from "../contenders.ts";
import { type Figure, percentile, report } from "../report.ts";

const pod = "db-0";
const rejoinSql = `
  SET GLOBAL super_read_only = ON;
  SET GLOBAL group_replication_bootstrap_group = OFF;
  SET GLOBAL group_replication_group_seeds = 'db-1.db:33061,db-2.db:33061';
  START GROUP_REPLICATION`;

/**
 * The group takes a member back only on a beat of about this many seconds, counted from its leaving.
 * The lab's restart always ends at the same point of that beat, so starts are spread evenly over one.
 */
const beatSeconds = 3;

/** Both contenders are timed by the server's own log. */
const logCodes = { launched: "MY-010116", running: "MY-010931", told: "MY-013587", online: "MY-011490" };
type Moment = keyof typeof logCodes;
type Sample = Record<Moment, number>;

const { rounds } = new Command()
  .option("--rounds <count>", "samples for each contender", Number, 11)
  .parse()
  .opts<{ rounds: number }>();

const lab = await createSandbox(target, "bench-mysql");
const server = serverFromKubeconfig(lab);
const persistently = { retries: 600, minTimeout: 100, factor: 1 };

/** Follows the new pod's log until it is online, which asks nothing of any server. */
async function replaceMember(phase: number, onceRunning: () => Promise<unknown> = async () => {}) {
  await lab.exec(pod, ["touch", holdFile]);
  await replacePod(lab, pod);
  const follow = {
    path: `${pathOf(pods, lab.namespace, pod)}/log`,
    query: { follow: "true" },
    signal: AbortSignal.timeout(180_000),
  };
  const log = await pRetry(() => request(server, follow), persistently);
  await lab.exec(pod, `sleep ${(phase * beatSeconds).toFixed(2)}; rm ${holdFile}`);
  const sample: Partial<Sample> = {};
  let reacting: Promise<unknown> | undefined;
  for await (const line of createInterface(log)) {
    const moment = (Object.keys(logCodes) as Moment[]).find((name) => line.includes(`[${logCodes[name]}]`));
    if (moment) sample[moment] ??= Date.parse(line.split(" ")[0]!);
    if (moment === "running") reacting = onceRunning();
    if (moment === "online") break;
  }
  log.destroy();
  await reacting;
  if (Object.keys(sample).length < Object.keys(logCodes).length)
    throw new Error(`The log of ${pod} showed only ${Object.keys(sample).join(", ")}.`);
  return sample as Sample;
}

const contenders = {
  hand: (phase: number) => replaceMember(phase, () => pRetry(() => ask(lab, pod, rejoinSql), persistently)),
  Reknit: async (phase: number) => {
    const stop = await switchOnReknit(lab, "embedded");
    return replaceMember(phase).finally(stop);
  },
};
const samples = { hand: [] as Sample[], Reknit: [] as Sample[] };

try {
  await lab.apply([...mysqlWorkloads(await lab.image(memberImage), "multi-primary"), mysqlStatefulCluster()]);
  const stopForming = await switchOnReknit(lab, "embedded");
  await untilOneGroup(lab).finally(stopForming);

  for (let round = 0; round < rounds; round++) {
    for (const name of rotated(["hand", "Reknit"] as const, round)) {
      const sample = await contenders[name](round / rounds);
      const { running, told, online } = sample;
      const count = samples[name].push(sample);
      console.error(`${name} ${count}: ${online - running} ms, ${told - running} until START`);
      await untilOneGroup(lab);
    }
  }
} finally {
  await lab.remove();
}

const statistics = {
  median: (values: number[]) => percentile(values, 0.5),
  // Under the beat, a sample is either quick or a whole beat later, so the median jumps between runs.
  mean: (values: number[]) => values.reduce((sum, value) => sum + value) / values.length,
};

function figures(measure: string, from: Moment, to: Moment, atMost?: number): Figure[] {
  const spans = (taken: Sample[]) => taken.map((sample) => sample[to] - sample[from]);
  return Object.entries(statistics).map(([name, of]) => ({
    measure: `${measure}, ${name}`,
    unit: "ms",
    reknit: of(spans(samples.Reknit)),
    baseline: of(spans(samples.hand)),
    atMost,
  }));
}

report([
  ...figures("MySQL accepts connections until ONLINE, beside SQL by hand", "running", "online", 1.25),
  ...figures("Of that, until START arrives", "running", "told"),
  ...figures("From the launch of mysqld until ONLINE", "launched", "online"),
]);
