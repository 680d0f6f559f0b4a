import { createInterface } from "node:readline/promises";
import type { ScopeFlags } from "./flags/scope.ts";
import { type Screen, screenOf } from "./output/screen.ts";

export interface Prompt {
  screen: Screen;
  show: (text: string) => void;
  /** Left out if there is no terminal to ask on. */
  confirm?: (question: string) => Promise<boolean>;
}

/** With JSON or YAML on standard output, what is for the person goes to standard error. */
export function terminalPrompt({ output }: Pick<ScopeFlags, "output">): Prompt {
  const stream = output === "text" ? process.stdout : process.stderr;
  return {
    screen: screenOf(stream),
    show: (text) => void stream.write(text),
    confirm: process.stdin.isTTY ? confirm : undefined,
  };
}

async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close it with no answer.
  const closed = new Promise<undefined>((resolve) => terminal.once("close", () => resolve(undefined)));
  const answer = await Promise.race([terminal.question(question).catch(() => undefined), closed]);
  terminal.close();
  if (answer === undefined) process.stderr.write("\n");
  return /^y(es)?$/i.test(answer?.trim() ?? "");
}
