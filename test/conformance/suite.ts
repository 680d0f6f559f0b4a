import { describe, expect, test } from "vitest";
import type { Engine } from "../../shared/engine-kit/engine.ts";
import { commonFinding } from "../../shared/engine-kit/findings.ts";
import { engines, specSchema } from "../../shared/engines/all.ts";
import { permissions } from "../../shared/engines/permissions.ts";
import { concernsOf } from "../../shared/inspect/concerns.ts";
import type { Permission } from "../../shared/kubernetes/permissions.ts";
import { coreEvents, pods, secrets } from "../../shared/kubernetes/resources.ts";
import { actionsOf, pageAfterMs } from "../../shared/model/plan.ts";
import { planSnapshot } from "../../shared/reconcile/examine.ts";
import type { Call } from "../models/kubernetes.ts";
import { addNeighbours, removeNeighbours } from "../models/neighbours.ts";
import { type Cluster, type Fixture, password } from "./fixture.ts";
import { passesOn } from "./passes.ts";
import { expectNoPlantedPassword } from "./planted-passwords.ts";
import { expectNoPasswordFromReplies } from "./talkative-servers.ts";

/** What every engine must do. `name` is its key in the registry. */
export function conformance(name: string, fixture: Fixture) {
  async function brokenBy(fault: (cluster: Cluster) => unknown, crashAfter?: number) {
    const cluster = await fixture.healthy();
    await fault(cluster);
    cluster.site.kubernetes.writes.length = 0;
    return { ...cluster, reknit: passesOn(name, cluster, crashAfter) };
  }

  /** What holds for all that passes leave behind, whatever they met. */
  function expectSoundRecords({ site, reknit }: Awaited<ReturnType<typeof brokenBy>>) {
    expectNoSecret(site, reknit.logged);
    expectExactReplay(site);
    expectOnlyCatalogued(site);
    expectOnlyPermitted(engines[name], reknit.calls);
  }

  test("has a fault to mend, a fault that lasts and a protocol in its fixture", () => {
    for (const cases of [fixture.faults, fixture.lastingFaults, fixture.protocols])
      expect(Object.keys(cases)).not.toEqual([]);
  });

  test("leaves a healthy cluster alone, and asks for no recheck", async () => {
    const { site, reknit, serve, commands } = await brokenBy(() => {});
    await reknit.heal();
    const [steps, sent] = [reknit.steps.length, commands().length];

    await serve?.();
    await reknit.wait(60);
    const result = await reknit.pass();

    expect([reknit.steps.slice(steps), commands().slice(sent)]).toEqual([[], []]);
    expect([reknit.isReady(), result!.lookAgainMs, site.findingCodes()]).toEqual([true, undefined, []]);
  });

  test("reads no neighbour's object when it finds a cluster still healthy in a large namespace", async () => {
    const { site, reknit } = await brokenBy(() => {});
    const neighboursRead = addNeighbours(site.kubernetes);
    await reknit.heal();
    await reknit.pass();
    neighboursRead.clear();

    await reknit.pass();

    expect([reknit.isReady(), [...neighboursRead]]).toEqual([true, []]);
  });

  describe.each(Object.entries(fixture.faults))("when %s", (_what, fault) => {
    test("changes nothing in observe mode, and says what it would do", async () => {
      const cluster = await brokenBy(fault);
      const { site, reknit, commands } = cluster;
      site.edit({ mode: "observe" });
      const sent = commands().length;

      for (let round = 0; round < 4; round += 1) {
        await reknit.pass();
        await reknit.wait(20);
      }

      const isReport = ({ verb, kind }: Call) => verb === "status" || kind === "Event";
      expect(site.kubernetes.writes.filter((write) => !isReport(write))).toEqual([]);
      expect(commands().slice(sent)).toEqual([]);
      expect(site.findingCodes()).toContain("ObserveOnly");
      expectSoundRecords(cluster);
    });

    test("heals, and has read its Secret without showing it", async () => {
      const cluster = await brokenBy(fault);
      const { reknit } = cluster;
      expect(() => cluster.expectWhole(), "the fault must break the cluster").toThrow();

      await reknit.heal();

      cluster.expectWhole();
      expect([reknit.isReady(), reknit.pages()]).toEqual([true, []]);
      expect(reknit.calls).toContainEqual(expect.objectContaining({ kind: "Secret" }));
      expectSoundRecords(cluster);
    });

    test("heals in a large namespace", async () => {
      const cluster = await brokenBy(fault);
      addNeighbours(cluster.site.kubernetes);
      const { reknit } = cluster;

      await reknit.heal();

      removeNeighbours(cluster.site.kubernetes);
      cluster.expectWhole();
      expect([reknit.isReady(), reknit.pages()]).toEqual([true, []]);
    });

    test("heals after a crash between any two steps", async () => {
      let crashAfter = 0;
      for (; ; crashAfter += 1) {
        const cluster = await brokenBy(fault, crashAfter);
        const { reknit } = cluster;
        await reknit.heal();
        if (!reknit.crashed()) break;

        const where = `after ${reknit.steps.slice(0, crashAfter).join(", ") || "nothing"}`;
        expect([reknit.isReady(), reknit.pages()], where).toEqual([true, []]);
        expect(() => cluster.expectWhole(), where).not.toThrow();
        expectOnlyCatalogued(cluster.site);
      }
      // At the least there is a plan, an action, its outcome and a status.
      expect(crashAfter).toBeGreaterThanOrEqual(4);
    });
  });

  test.each(Object.entries(fixture.lastingFaults))(
    "pages with %s when it has stayed broken for two minutes, and no sooner",
    async (code, fault) => {
      const cluster = await brokenBy(fault);
      const { reknit } = cluster;

      for (let seconds = 0; seconds < pageAfterMs / 1000; seconds += 20) {
        await reknit.pass();
        expect(reknit.pages(), `after ${seconds} s`).toEqual([]);
        await reknit.wait(20);
      }
      await reknit.pass();

      expect([reknit.isReady(), reknit.pages()]).toEqual([false, expect.arrayContaining([code])]);
      expectSoundRecords(cluster);
    },
  );

  test("gives the count, exit code and reason of a container that keeps exiting", async () => {
    const { site, reknit } = await brokenBy(() => {});
    const pod = site.kubernetes.all(pods).find(({ status }) => status.podIP)!;
    const at = (seconds: number) => new Date(site.now() + seconds * 1000).toISOString();
    const messageAfterRunOf = async (seconds: number) => {
      const terminated = { exitCode: 137, reason: "OOMKilled", startedAt: at(-seconds), finishedAt: at(0) };
      const state = { waiting: { reason: "CrashLoopBackOff" } };
      const containerStatuses = [{ name: "server", restartCount: 17, state, lastState: { terminated } }];
      site.kubernetes.put(pods, { metadata: { name: pod.metadata.name }, status: { containerStatuses } });
      await reknit.pass();
      return site.status().findings?.find(({ code }) => code === "ContainerKeepsExiting")?.message;
    };

    expect(await messageAfterRunOf(86_400)).toBeUndefined();
    expect(await messageAfterRunOf(2)).toMatch(/17 times.*code 137 \(OOMKilled\)/);
  });

  test.each(fixture.protocols)(
    "shows no password from a pod, or from a server that quotes it (%s)",
    (protocol) => expectNoPlantedPassword(name, fixture, protocol),
  );

  test("stores no password that a server adds to a successful reply", () =>
    expectNoPasswordFromReplies(name, fixture));
}

function expectNoSecret(site: Cluster["site"], logged: unknown[]) {
  const { kubernetes, entries } = site;
  const shown = JSON.stringify([entries, site.status(), kubernetes.all(coreEvents), logged]);
  const encoded = kubernetes.all(secrets).flatMap(({ data }) => Object.values(data));
  expect.soft([password, ...encoded].filter((secret) => shown.includes(secret))).toEqual([]);
}

/** The journal's plans, each with the registry's own concern, which has no way to the model. */
function plansOf({ entries }: Cluster["site"]) {
  const plans = entries.filter((entry) => entry.kind === "plan");
  expect(plans).not.toEqual([]);
  return plans.map((entry) => {
    const concerns = concernsOf(specSchema.parse(entry.snapshot.spec), engines);
    return { ...entry, bound: concerns.find(({ name }) => name === entry.concern)! };
  });
}

function expectExactReplay(site: Cluster["site"]) {
  for (const { bound, snapshot, plan } of plansOf(site))
    expect.soft(JSON.parse(JSON.stringify(planSnapshot(bound, snapshot).plan))).toEqual(plan);
}

function expectOnlyCatalogued(site: Cluster["site"]) {
  const unlisted = plansOf(site).flatMap(({ bound: { concern }, plan }) => {
    const codes = Object.keys({ ...commonFinding.entries, ...concern.findings.entries });
    const verbs = ["create", "patch", "delete", ...Object.keys(concern.actions ?? {})];
    return [
      ...plan.findings.map(({ code }) => code).filter((code) => !codes.includes(code)),
      ...actionsOf(plan)
        .map(({ verb }) => verb)
        .filter((verb) => !verbs.includes(verb)),
    ];
  });
  expect.soft([...new Set(unlisted)], "not in a catalogue").toEqual([]);
}

/** An engine may not lean on a permission that only another engine declares. */
function expectOnlyPermitted(engine: Engine, calls: Call[]) {
  const lines = (list: Permission[] = []) =>
    list.flatMap(({ resource, verbs }) => verbs.map((verb) => `${verb} ${resource}`));
  const declared = Object.values(engines).flatMap((each) => lines(each.permissions));
  const common = lines(permissions.reconciler).filter((line) => !declared.includes(line));
  const allowed = [...common, ...lines(engine.permissions)];
  const used = calls.map(({ verb, kind }) =>
    verb === "status" ? "update statefulclusters/status" : `${verb} ${kind.toLowerCase()}s`,
  );
  expect
    .soft(
      [...new Set(used)].filter((line) => !allowed.includes(line)),
      "not permitted",
    )
    .toEqual([]);
}
