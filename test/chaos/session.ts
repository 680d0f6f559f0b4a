import { messageOf } from "../../shared/base/errors.ts";
import type { Sandbox } from "../lab/sandbox/sandbox.ts";
import { type Evidence, openEvidence } from "./evidence.ts";
import { openNamespace } from "./namespace.ts";
import { type Pager, startPager } from "./pager.ts";
import { followPodLogs } from "./pod-logs.ts";
import { type Reknit, startReknit } from "./reknit.ts";

export interface Session {
  evidence: Evidence;
  pager: Pager;
  reknit: Reknit;
  /** The namespace that was opened under this name. */
  lab: (name: string) => Sandbox;
  /** Removes a namespace before the end. */
  release: (name: string) => Promise<void>;
  /** Aborted by Ctrl-C, by Reknit's own end, or by `giveUp`. */
  stopping: AbortSignal;
  giveUp: (error: unknown) => void;
}

/** Gives `work` these namespaces, with one `reknit run` on the managed ones. Gives why it stopped early, if it did. */
export async function withSession(
  title: string,
  names: { managed: string[]; unmanaged: string[] },
  work: (session: Session) => Promise<unknown>,
) {
  const evidence = openEvidence(title);
  evidence.say(`The evidence goes to ${evidence.folder}`);
  const runErrors: string[] = [];
  const stopping = new AbortController();
  function giveUp(error: unknown) {
    // A signal arrives twice: from the terminal, and from the process that entered the lab.
    if (runErrors.includes(messageOf(error))) return;
    runErrors.push(messageOf(error));
    evidence.say(`Stopping once the running faults end. ${messageOf(error)}`);
    stopping.abort();
  }
  // These stay on: execa ends a process at once if it finds no listener but its own.
  for (const signal of ["SIGINT", "SIGTERM"])
    process.on(signal, () => giveUp(new Error("The run was interrupted.")));

  const labs = new Map<string, Sandbox>();
  await Promise.all(
    [...names.managed, ...names.unmanaged].map(async (name) => labs.set(name, await openNamespace(name))),
  );
  const lab = (name: string) => labs.get(name)!;
  async function release(name: string) {
    const released = lab(name);
    labs.delete(name);
    await released.remove();
  }
  const namespaces = [...labs.values()].map(({ namespace }) => namespace);
  const stopFollowing = followPodLogs(namespaces, evidence.path("pods"));
  const pager = await startPager(evidence);
  const reknit = await startReknit(names.managed.map(lab), evidence, () =>
    giveUp(new Error("Reknit ended by itself.")),
  );

  await work({ evidence, pager, reknit, lab, release, stopping: stopping.signal, giveUp }).catch(giveUp);

  await reknit.stop();
  pager.stop();
  stopFollowing();
  await Promise.all([...labs.keys()].map(release));
  return { evidence, runErrors };
}
