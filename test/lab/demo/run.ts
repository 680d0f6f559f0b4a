import { stopRequested } from "../../../cli/signals.ts";
import { chapter, say } from "./print.ts";

export type CleanUp = () => Promise<unknown>;

export type Ending = "clean up" | "stay up";

/** Whatever the story has started is removed again, after a failure or Ctrl-C too. */
export async function runDemo(story: (cleanUps: CleanUp[]) => Promise<Ending>): Promise<void> {
  const cleanUps: CleanUp[] = [];
  let interrupted = false;
  try {
    const stopping = stopRequested();
    const ending = await Promise.race([story(cleanUps), stopping]);
    interrupted = ending === undefined;
    if (ending === "stay up") await stopping;
  } finally {
    chapter("Cleaning up");
    for (const cleanUp of cleanUps.toReversed()) await cleanUp().catch(console.error);
    say("Done");
  }
  // The story would go on waiting for a cluster that is no longer there.
  if (interrupted) process.exit(130);
}
