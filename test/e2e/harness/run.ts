// `npm run test:lab`. Vitest refuses flags that it does not know, so ours reach the tests as variables.
import { Command, Option } from "commander";
import { execa } from "execa";
import { serverNames } from "../../lab/images/servers.ts";

const command = new Command("test:lab")
  .description("Run the lab tests")
  .option("--context <name>", "use this kubeconfig context and the official images, instead of the lab")
  .addOption(
    new Option("--server <name>", "run this version of Redis, MySQL or MongoDB").choices(serverNames),
  )
  .argument("[vitest...]", "filters and flags for vitest")
  .allowUnknownOption()
  .parse();

/** The tests are short of CPU, and Kubernetes' programs spend much of theirs on collecting garbage and on waking threads. */
const thriftyGo = { GOGC: "400", GOMAXPROCS: "1" };

const { context, server } = command.opts<{ context?: string; server?: string }>();
const { exitCode } = await execa("vitest", ["run", "--project", "lab", ...command.args], {
  env: { ...thriftyGo, REKNIT_TEST_CONTEXT: context, REKNIT_TEST_SERVER: server },
  preferLocal: true,
  stdio: "inherit",
  reject: false,
});
process.exitCode = exitCode ?? 1;
