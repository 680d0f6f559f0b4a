import { silent } from "../../shared/base/log.ts";
import type { Engine } from "../../shared/engine-kit/engine.ts";
import { engines } from "../../shared/engines/all.ts";
import { concernNameSchema } from "../../shared/model/plan.ts";
import { runPass } from "../../shared/reconcile/pass.ts";
import type { Call } from "../models/kubernetes.ts";
import type { Cluster } from "./fixture.ts";

class Crash extends Error {}

/**
 * Runs real passes on a cluster, and notes what they do. A step is a write to Kubernetes, a journal entry or a command.
 * With `crashAfter`, the pass that would take one step more dies there: nothing else that it tries has any effect.
 */
export function passesOn(name: string, { site, elapse }: Cluster, crashAfter = Infinity) {
  const calls: Call[] = [];
  const steps: string[] = [];
  const logged: unknown[] = [];
  let crashed = false;
  let dead = false;

  function step(what: string) {
    if (!crashed && steps.length === crashAfter) crashed = dead = true;
    if (dead) throw new Crash();
    steps.push(what);
  }

  site.kubernetes.before = (call) => {
    calls.push(call);
    if (call.verb !== "get" && call.verb !== "list") step(`${call.verb} ${call.kind}`);
  };
  const engine: Engine = site.engines?.[name] ?? engines[name];
  const { membership } = engine;
  const run: typeof membership.run = async (command, context) => {
    step(command.verb);
    return membership.run!(command, context);
  };
  const keep = (...line: unknown[]) => void logged.push(line);
  const dependencies: Parameters<typeof runPass>[1] = {
    ...site,
    recentLists: new Map(),
    engines: { [name]: { ...engine, membership: { ...membership, run } } },
    log: { ...silent, info: keep, warn: keep, error: keep },
    journal: {
      async append(entry) {
        step(`journal ${entry.kind}`);
        await site.journal.append(entry);
      },
    },
  };

  async function pass() {
    const request = { id: crypto.randomUUID(), key: site.key, concerns: concernNameSchema.options };
    try {
      return await runPass({ ...request, triggers: [], deadline: site.now() + 30_000 }, dependencies);
    } catch (error) {
      if (!dead) throw error;
      return undefined;
    } finally {
      dead = false;
    }
  }

  const wait = async (seconds: number) => (elapse ? elapse(seconds) : site.advance(seconds * 1000));
  const isReady = () => site.status().conditions?.find(({ type }) => type === "Ready")?.status === "True";

  return {
    calls,
    steps,
    logged,
    pass,
    wait,
    isReady,
    crashed: () => crashed,
    /** The codes of the findings that ask for a person. */
    pages: () => (site.status().findings ?? []).filter((f) => f.severity === "critical").map((f) => f.code),
    /** Passes until one finds the cluster Ready and has nothing to do. It gives up after three minutes. */
    async heal() {
      for (let seconds = 0; seconds < 180; seconds += 5) {
        const result = await pass();
        if (isReady() && result?.reports.every(({ outcomes }) => outcomes.length === 0)) return;
        await wait(5);
      }
    },
  };
}
