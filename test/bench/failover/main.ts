// Ends a Redis master again and again, and times a client's outage under each contender.
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { parseCount } from "../../../cli/flags/parsers.ts";
import { runInLab } from "../../chaos/in-lab.ts";
import { type Session, withSession } from "../../chaos/session.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { rotated } from "../contenders.ts";
import { type Figure, percentile, report } from "../report.ts";
import { buildRig, type Contender, type Fault, type Sample } from "./rig.ts";

const faults: Fault[] = ["deleted", "killed"];
const contenders: Contender[] = ["reknit", "script", "sentinel"];
/** The kubelet looks this often for containers that have ended. */
const relistMs = 1000;

const { rounds } = new Command()
  .option(
    "--rounds <count>",
    "samples of each fault; Sentinel alone gets a fifth as many",
    parseCount(200),
    15,
  )
  .parse()
  .opts<{ rounds: number }>();

const samples: (Sample & { contender: Contender; fault: Fault })[] = [];
const nameOf = (contender: Contender, fault: Fault) => `bench-${contender}-${fault}`;
const namesOf = (contender: Contender) => faults.map((fault) => nameOf(contender, fault));

async function measure({ lab, stopping, evidence }: Session) {
  // After Ctrl-C, the running rounds still need their clients.
  const over = new AbortController();
  const clusters = await Promise.all(
    faults.map(async (fault) => {
      const build = (contender: Contender) => buildRig(lab(nameOf(contender, fault)), contender, over.signal);
      const [reknit, script, alone] = await Promise.all([
        build("reknit"),
        build("script"),
        build("sentinel"),
      ]);
      return { fault, pair: [reknit, script], alone };
    }),
  );

  /** Struck at one instant, the rigs wait for the same look by the kubelet, which would otherwise outweigh their difference. */
  async function strikeTogether(rigs: Awaited<ReturnType<typeof buildRig>>[], fault: Fault) {
    const strikes = await Promise.all(rigs.map((rig) => rig.prepare(fault)));
    await sleep(Math.random() * relistMs);
    await Promise.all(
      rigs.map(async ({ contender }, index) => {
        const sample = await strikes[index]!();
        samples.push({ contender, fault, ...sample });
        evidence.say(`${fault}, ${contender}: ${sample.seconds} s without writes, ${sample.lost} lost`);
      }),
    );
  }

  async function strikePairs() {
    for (let round = 0; round < rounds && !stopping.aborted; round++)
      for (const { fault, pair } of clusters) await strikeTogether(rotated(pair, round), fault);
  }
  const waitForSentinel = clusters.map(async ({ fault, alone }) => {
    for (let round = 0; round < rounds / 5 && !stopping.aborted; round++)
      await strikeTogether([alone], fault);
  });
  await Promise.all([strikePairs(), ...waitForSentinel]).finally(() => over.abort());
}

function summaryOf(contender: Contender, fault: Fault) {
  const own = samples.filter((sample) => sample.contender === contender && sample.fault === fault);
  const seconds = own.map((sample) => sample.seconds);
  return {
    samples: own.length,
    "median s": percentile(seconds, 0.5),
    "worst s": Math.max(...seconds),
    "writes lost": own.reduce((sum, { lost }) => sum + lost, 0),
  };
}

function figuresOf(fault: Fault): Figure[] {
  const median = (contender: Contender) => summaryOf(contender, fault)["median s"];
  const own = { unit: "s", reknit: median("reknit") };
  return [
    { ...own, measure: `Master ${fault}, median`, atMost: 2 },
    { ...own, measure: `Master ${fault}, beside the script`, baseline: median("script"), atMost: 1.25 },
    { ...own, measure: `Master ${fault}, beside Sentinel alone`, baseline: median("sentinel") },
  ];
}

await runInLab([redisImage], async () => {
  const names = { managed: namesOf("reknit"), unmanaged: [...namesOf("script"), ...namesOf("sentinel")] };
  const { runErrors } = await withSession("failover", names, measure);
  if (runErrors.length > 0) return false;
  const rows = faults.flatMap((fault) =>
    contenders.map((one) => [`${fault}, ${one}`, summaryOf(one, fault)]),
  );
  console.table(Object.fromEntries(rows));
  report(faults.flatMap(figuresOf));
  return true;
});
