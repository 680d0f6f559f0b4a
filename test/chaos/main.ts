import { randomInt } from "node:crypto";
import { Command, Option } from "commander";
import * as z from "zod";
import { parseCount, parsedBy } from "../../cli/flags/parsers.ts";
import { redisImage } from "../lab/images/catalog.ts";
import { engineNames } from "./engines.ts";
import { runInLab } from "./in-lab.ts";
import { makers } from "./makers.ts";
import { runRestarts } from "./restarts.ts";
import { type Options, runChaos } from "./run.ts";
import { faultKinds } from "./schedule.ts";

const wholeNumber = z
  .string()
  .regex(/^\d{1,9}$/, "must be a whole number")
  .transform(Number);

const chaos = new Command("npm run chaos --").description(
  "Breaks real databases in the lab while a client writes, and judges by what the client saw.",
);

chaos
  .command("faults", { isDefault: true })
  .description("Random faults on Redis and MySQL, beside a Redis that has only Sentinel. The default.")
  .option("--faults <count>", "how many faults", parseCount(10_000), 200)
  .addOption(
    new Option("--seed <seed>", "picks the faults")
      .argParser(parsedBy(wholeNumber))
      .default(randomInt(1_000_000), "a random one"),
  )
  .addOption(
    new Option("--engine <name>", "this engine, in place of Redis Sentinel and MySQL").choices(engineNames),
  )
  .option("--nodes", "give each cluster three nodes, and stop, cut off and drain those too")
  .addOption(new Option("--only <kinds...>", "only these kinds of fault").choices(faultKinds))
  .addOption(new Option("--without <kinds...>", "leave out these kinds of fault").choices(faultKinds))
  .option("--lanes <count>", "how many clusters of each kind share the rounds", parseCount(4), 2)
  .option(
    "--default-timings",
    "leave Sentinel's down-after-milliseconds and failover-timeout at their defaults",
  )
  .option("--restart-as-master", "let a blank Redis start as the master if the sentinels still name it")
  .action((options: Options) => {
    const engines = options.engine ? [options.engine] : (["redis", "mysql"] as const);
    return runInLab(
      engines.map((engine) => makers[engine].image),
      () => runChaos(options),
    );
  });

chaos
  .command("restarts")
  .description("Restarts Redis masters blank, and checks that no replicated key is lost.")
  .option("--times <count>", "rounds of each of the two cases", parseCount(300), 30)
  .action(({ times }: { times: number }) => runInLab([redisImage], () => runRestarts(times)));

await chaos.parseAsync();
