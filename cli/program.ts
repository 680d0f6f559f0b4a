import { basename } from "node:path";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf } from "../shared/base/errors.ts";
import { exitCodes, withExamples } from "./command.ts";
import { printable } from "./output/printable.ts";

/** Runs the subcommand that was asked for. Whatever it throws is printed as one line, with exit code 2. */
export async function runProgram(subcommands: Command[]): Promise<void> {
  const name = basename(process.argv[1] ?? "") === "kubectl-reknit" ? "kubectl reknit" : "reknit";
  const program = new Command(name).description(manifest.description).version(manifest.version);
  for (const subcommand of subcommands) program.addCommand(subcommand);
  withExamples(
    program,
    "reknit diagnose -A",
    "reknit crd | kubectl apply -f -",
    "reknit run -n shop --journal reknit.jsonl",
  );
  throwInsteadOfExiting(program);
  process.stdout.on("error", leaveIfUnread);
  // The SDK warns that later releases will drop Node 20. That does not apply to the one that Reknit ships with.
  process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] ??= "true";

  try {
    await program.parseAsync();
  } catch (error) {
    // Commander has already printed its own errors, and ends --help by throwing too.
    if (error instanceof CommanderError && error.exitCode === 0) return;
    if (!(error instanceof CommanderError)) process.stderr.write(`error: ${printable(messageOf(error))}\n`);
    process.exitCode = exitCodes.failure;
  }
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().showHelpAfterError("Add --help for the flags and examples.");
  command.commands.forEach(throwInsteadOfExiting);
}

/** The reader of a pipe may leave early, as `head` does. */
function leaveIfUnread(error: NodeJS.ErrnoException): void {
  if (error.code === "EPIPE") process.exit();
  process.stderr.write(`error: Cannot write the output: ${error.message}\n`);
  process.exit(exitCodes.failure);
}
