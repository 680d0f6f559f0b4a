import { localBackend } from "../../shared/adapters/local/backend.ts";
import { silent as log } from "../../shared/base/log.ts";
import { within } from "../../shared/base/within.ts";
import { memoryRecords } from "../../shared/fleet/records.ts";
import type { Kubernetes } from "../../shared/kubernetes/api.ts";
import { type FunctionName, functionNames } from "../../shared/model/event.ts";
import { type Journal, type JournalEntry, journalTimeoutMs } from "../../shared/model/journal.ts";
import { leaseMs } from "../../shared/model/limits.ts";
import type { FinishedPass } from "../../shared/reconcile/pass.ts";
import { readyCondition } from "../../shared/reconcile/status.ts";
import { type Handler, type Handlers, reconcileOn } from "../../shared/runtime/handler.ts";
import type { Lock } from "../../shared/runtime/lock.ts";
import type { Runtime } from "../../shared/runtime/runtime.ts";
import type { Call } from "../models/kubernetes.ts";
import type { WriteWatch } from "./durability.ts";
import type { CommonFaults } from "./faults.ts";
import { forward, unreliable } from "./forwarder.ts";
import { startPager } from "./pager.ts";
import type { Stage, World } from "./stage.ts";
import { type Line, newWire, weatherOf, type Wire } from "./wire.ts";

interface Pass {
  wire: Wire;
  began: number;
  leaseEnds: number;
  signal: AbortSignal;
  over?: boolean;
}

/** Whether the pass saw all that it came to see, and the database was among that. */
function looked({ result }: FinishedPass, { engines }: World) {
  const reports = result?.reports ?? [];
  const sawDatabase = Object.keys(engines).length === 0 || reports.some(({ name }) => name === "membership");
  return result && sawDatabase && reports.every(({ status }) => status && status.state !== "CheckFailed");
}

/** Starts the real handlers, queue and lock on the world, with the alerts and the sweep. */
export function startReknit(world: World, stage: Stage, common: CommonFaults, writeWatch: WriteWatch) {
  const strikes = weatherOf(stage);
  const backend = { ...localBackend(log), records: memoryRecords() };
  const queue = unreliable(backend.queue, stage, strikes);
  const model = world.site.kubernetes;
  let invocations = 0;
  let holder: Pass | undefined;
  let lastSaid = "";

  const reads: Pick<Kubernetes, "get" | "list"> = {
    get: async (resource, ref) => (common.beforeRead(resource.kind), model.get(resource, ref)),
    list: async (resource, query) => (common.beforeRead(resource.kind), model.list(resource, query)),
  };
  const alertOn = startPager(stage, { ...backend, queue }, world.site.key.site, {
    connect: () => ({ ...model, ...reads }),
  });

  function judgeAction({ wire, began, leaseEnds }: Pass, what: string) {
    stage.note(wire.name, `> ${what}`);
    if (common.forbiddenSince() < began)
      stage.foul("no action when forbidden", `${what}, while paused or in observe mode`);
    if (common.pauseHasReturned() && Date.now() > robbed + leaseMs)
      stage.foul("no action when forbidden", `${what}, after reknit pause has returned`);
    if (Date.now() > leaseEnds) stage.foul("one pass at a time", `${what}, after its lease had ended`);
  }

  function lineFor(pass: Pass): Line {
    const whileOpen = <Result>(land: () => Promise<Result>) =>
      pass.over ? Promise.reject(new Error("the socket is closed")) : land();
    return {
      startActing: () => (pass.over ? undefined : pass.wire.startActing("membership")),
      read: (what, land) => pass.wire.call(what, false, () => whileOpen(land)),
      command: (what, land) =>
        pass.wire.call(what, true, () =>
          whileOpen(() => {
            judgeAction(pass, what);
            common.beforeCommand(what.split(" ")[1]!);
            return land();
          }),
        ),
    };
  }

  function clientFor(pass: Pass): Kubernetes & { line: Line } {
    const request = <Result>(what: string, writes: boolean, land: () => Promise<Result>) =>
      pass.wire.call(what, writes, () =>
        pass.signal.aborted ? Promise.reject(new Error("aborted")) : land(),
      );

    function change<Result>(write: Call, land: () => Promise<Result>) {
      const what = `${write.verb} ${write.kind} ${write.name}`;
      return request(what, true, async () => {
        common.beforeCommand(write.verb);
        const harm = world.harmOf(write);
        const result = await land();
        judgeAction(pass, what);
        stage.count(`Reknit: ${write.verb} ${write.kind}`);
        if (harm)
          stage.foul(
            write.verb === "delete" ? "nothing in use is deleted" : "data is kept",
            `${what}: ${harm}`,
          );
        stage.ambush([]);
        return result;
      });
    }

    return {
      line: lineFor(pass),
      get: (resource, ref) => request(`get ${resource.kind}`, false, () => reads.get(resource, ref)),
      list: (resource, query) => request(`list ${resource.plural}`, false, () => reads.list(resource, query)),
      replaceStatus: (...write) => request("write status", true, () => model.replaceStatus(...write)),
      async create(resource, namespace, object) {
        if (resource.kind === "Event") return;
        const { name } = (object as { metadata: { name: string } }).metadata;
        await change({ verb: "create", kind: resource.kind, name }, () =>
          model.create(resource, namespace, object),
        );
      },
      patch: (resource, ref, patch) =>
        change({ verb: "patch", kind: resource.kind, name: ref.name }, () =>
          model.patch(resource, ref, patch),
        ),
      delete: (resource, ref, options) =>
        change({ verb: "delete", kind: resource.kind, name: ref.name }, () =>
          model.delete(resource, ref, options),
        ),
      connect: (pod, port) => model.connect(pod, port),
    };
  }

  function lockOver(wire: Wire, onTaken: () => void): Lock {
    const { lock } = backend;
    return {
      read: (key) => wire.call("lock read", false, () => lock.read(key)),
      raise: (key, raise) => wire.call("lock raise", true, () => lock.raise(key, raise)),
      release: (key, held) => wire.call("lock release", true, () => lock.release(key, held)),
      abandon: (key, owner) => wire.call("lock abandon", true, () => lock.abandon(key, owner)),
      take: (key, claim) =>
        wire
          .call("lock take", true, async () => {
            const { owner = claim.owner } = await lock.read(key);
            if (owner === claim.owner || !strikes("lease expired early", wire.name))
              return lock.take(key, claim);
            robbed = Date.now();
            return lock.take(key, { ...claim, now: Infinity });
          })
          .then((held) => (held && onTaken(), held)),
    };
  }
  /** When a lock was last taken from under its holder. Passes may overlap until that lease ends. */
  let robbed = -Infinity;

  function journalOver(wire: Wire, current: () => Pass): Journal {
    return {
      async append(entry) {
        if (entry.kind === "healed" && !entry.lostWrites) writeWatch.calledWhole(current().began);
        if (entry.kind === "outcome") wire.stopActing([entry.concern]);
        const written = wire.call(`journal ${entry.kind}`, true, async () => common.beforeJournal());
        // Most repairs go on without a journal that fails or is slow.
        await within(journalTimeoutMs - 1, written).catch(() => undefined);
        if (!current().over) beforeActing(wire, entry);
        await written;
      },
    };
  }

  function beforeActing(wire: Wire, entry: JournalEntry) {
    if (entry.kind !== "plan" || entry.plan.repairs.length === entry.holds.length) return;
    stage.note(wire.name, `plans ${entry.plan.repairs.map(({ id }) => id).join(", ")}`);
    wire.startActing(entry.concern);
    stage.ambush(entry.plan.repairs.flatMap(({ actions }) => actions.map(({ target }) => target.name)));
  }

  function report(wire: Wire, { result }: FinishedPass) {
    const said = (result?.cluster?.status.concerns ?? [])
      .map(({ name, state }) => `${name} ${state}`)
      .join(", ");
    const found = (result?.cluster?.status.findings ?? []).map(({ code }) => code).join(" ");
    const refused = result?.reports.flatMap(({ outcomes }) => outcomes.filter(({ detail }) => detail)) ?? [];
    for (const { verb, target, detail } of refused)
      stage.note(wire.name, `no ${verb} ${target.name}: ${detail}`);
    if (result && said + found !== lastSaid) stage.note(wire.name, `reports ${said} [${found}]`);
    if (result) lastSaid = said + found;
  }

  function runtimeFor(wire: Wire): Runtime {
    const leaseEnds = Date.now() + leaseMs;
    let pass: Pass;
    let passIsDue = false;
    function connect(signal: AbortSignal) {
      // With no lock, a function only asks whether a site that was down answers again.
      if (!passIsDue) return { ...model, ...reads };
      passIsDue = false;
      const now = Date.now();
      const rival = holder && !holder.over && !holder.wire.dead && now < holder.leaseEnds && holder;
      const inTime = now < leaseEnds;
      if (rival && inTime && now > robbed + leaseMs)
        stage.foul("one pass at a time", `${wire.name} began while ${rival.wire.name} held the lock`);
      pass = { wire, began: now, leaseEnds, signal };
      if (inTime) holder = pass;
      stage.count("passes");
      return clientFor(pass);
    }
    return {
      ...backend,
      log,
      engines: world.engines,
      lock: lockOver(wire, () => (passIsDue = true)),
      journal: journalOver(wire, () => pass),
      queue: {
        send: (events, options) => wire.call("send recheck", true, () => queue.send(events, options)),
      },
      sites: { admit: async () => ({ connect }) },
      async afterPass(finished) {
        pass.over = true;
        wire.stopActing();
        if (wire.dead) return;
        if (looked(finished, world)) stage.lastLook = pass.began;
        if (
          readyCondition(finished.result?.cluster?.status ?? {})?.status === "True" &&
          looked(finished, world)
        )
          writeWatch.seenWhole(pass.began);
        if (pass.began > (stage.keptAwaySince ?? Infinity)) stage.keptAwaySince = undefined;
        report(wire, finished);
        await alertOn(finished);
      },
    };
  }

  const handlerOf =
    (name: FunctionName): Handler =>
    (batch, context) =>
      reconcileOn(name, runtimeFor(newWire(`fn-${++invocations}`, stage, strikes)))(batch, context);
  backend.queue.deliverTo(
    Object.fromEntries(functionNames.map((name) => [name, handlerOf(name)])) as Handlers,
  );
  forward(world, queue);
}
