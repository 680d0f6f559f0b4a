import { Command, InvalidArgumentError, Option } from "commander";
import { type Job, withJobs } from "./jobs.ts";
import { playOf, type WorldName, worldNames } from "./rota.ts";
import { rules } from "./rules.ts";
import { newSummary, replayCommand } from "./summary.ts";

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  return Number(text);
};

const options = new Command("npm run simulate --")
  .description("Runs Reknit against models of Kubernetes and each database, under faults that a seed picks.")
  .option("--seeds <count>", "how many seeds to run, or to try for each rule", atLeast(1), 5000)
  .option("--from <seed>", "the first seed", atLeast(0), 0)
  .option("--jobs <count>", "how many processes share the seeds", atLeast(1), 1)
  .addOption(new Option("--world <name>", "play every seed in this world").choices(worldNames))
  .option("--trace", "print what happened, step by step")
  .option("--tally", "print how often each fault and action came up")
  .addOption(new Option("--without <rule>", "take out one safety rule").choices(Object.keys(rules)))
  .option("--each-rule", "take out each safety rule in turn, and fail unless its loss is caught")
  .parse()
  .opts<{
    seeds: number;
    from: number;
    jobs: number;
    world?: WorldName;
    trace?: true;
    tally?: true;
    without?: string;
    eachRule?: true;
  }>();

function* playsOf(world?: WorldName) {
  for (let seed = options.from; seed < options.from + options.seeds; seed += 1) yield playOf(seed, world);
}

async function runSeeds() {
  const summary = newSummary(options.without);
  const { totals } = summary;
  const plays = playsOf(options.world);
  async function work(job: Job) {
    for (const play of plays) {
      const run = await job(play, options.trace);
      summary.add(play, run);
      if (options.trace) console.log(run.trace.join("\n"));
      else if (run.broken)
        console.error(`Seed ${play.seed} breaks "${run.broken.invariant}": ${run.broken.how}`);
      if (totals.ran % 2000 === 0) console.error(`${totals.ran} seeds have run, and ${totals.failed} failed`);
    }
  }
  // A run that is cut short still tells what it found.
  process.on("SIGINT", () => plays.return());
  await withJobs(options.jobs, rules[options.without ?? ""], (jobs) => Promise.all(jobs.map(work))).finally(
    () => console.log(summary.text(options.tally)),
  );
  return totals.ran > 0 && totals.failed === 0;
}

/** A seed counts only if it passes with the rule in place. */
async function catches(name: string, weakened: Job, intact: Job) {
  const rule = rules[name]!;
  for (const play of [playOf(rule.seed, rule.world), ...playsOf(rule.world)]) {
    const { broken } = await weakened(play);
    if (!broken || (await intact(play)).broken) continue;
    console.log(
      `caught  ${name}, by "${broken.invariant}": ${broken.how}\n          ${replayCommand(play, name)}`,
    );
    return true;
  }
  console.log(`MISSED  ${name}`);
  return false;
}

async function runEachRule() {
  const names = (options.without ? [options.without] : Object.keys(rules)).filter(
    (name) => !options.world || options.world === rules[name]!.world,
  );
  const left = names.values();
  let caught = 0;
  async function work(intact: Job) {
    for (const name of left)
      if (await withJobs(1, rules[name], ([weakened]) => catches(name, weakened!, intact))) caught += 1;
  }
  await withJobs(options.jobs, undefined, (jobs) => Promise.all(jobs.map(work)));
  console.log(`${caught} of ${names.length} rules caught`);
  return caught === names.length;
}

process.exitCode = (await (options.eachRule ? runEachRule() : runSeeds())) ? 0 : 1;
