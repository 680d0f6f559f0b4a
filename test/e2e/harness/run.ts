// `npm run test:lab`. Vitest refuses flags that it does not know, so --context reaches the tests as a variable.
import { Command } from "commander";
import { execa } from "execa";

const command = new Command("test:lab")
  .description("Run the lab tests")
  .option("--context <name>", "use this kubeconfig context and the official images, instead of the lab")
  .argument("[vitest...]", "filters and flags for vitest")
  .allowUnknownOption()
  .parse();

const { exitCode } = await execa("vitest", ["run", "--project", "lab", ...command.args], {
  env: { REKNIT_TEST_CONTEXT: command.opts<{ context?: string }>().context },
  preferLocal: true,
  stdio: "inherit",
  reject: false,
});
process.exitCode = exitCode ?? 1;
