import type { RowDataPacket } from "mysql2/promise";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { readServer } from "../../../shared/engines/mysql-group-replication/read-server.ts";
import { seenSchema } from "../../../shared/engines/mysql-group-replication/snapshot.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { ask, connectAsRoot } from "../../lab/mysql/ask.ts";
import { memberImage } from "../../lab/mysql/image.ts";
import { type Mode, mysqlStatefulCluster, mysqlWorkloads, passwords } from "../../lab/mysql/manifests.ts";
import { compareCopies, untilOneGroup } from "../../lab/mysql/whole.ts";
import { createOrders, startWriter, type Writer } from "../../lab/mysql/writer.ts";
import { outcomesIn } from "../../outcomes.ts";
import { type Reknit, startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";

/** One group for a whole file, formed by Reknit from blank pods, with a client writing throughout. */
export function sharedGroup(mode: Mode, members: object = {}) {
  let lab: Sandbox;
  let writer: Writer;
  const runs: Reknit[] = [];
  let earlierEntries = 0;

  const journal = async () => (await Promise.all(runs.map((run) => run.journal()))).flat();
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "db" }))!.status;
  const startHealing = async (resyncMs = 10_000) =>
    void runs.push(await startReknit(lab, { backend: "embedded", resyncMs }));
  const stopHealing = async () => runs.at(-1)?.stop();

  beforeAll(async () => {
    lab = await openSandbox(`mysql-${mode}`);
    await lab.apply([...mysqlWorkloads(await lab.image(memberImage), mode), mysqlStatefulCluster(members)]);
    await startHealing();
    const primary = primariesIn(await untilOneGroup(lab))[0]!;
    await ask(lab, primary, createOrders);
    writer = startWriter(lab);
  });

  beforeEach(async () => {
    earlierEntries = (await journal()).length;
  });

  afterAll(async () => {
    writer?.stop();
    await stopHealing().finally(() => lab?.remove());
  });

  return {
    lab: () => lab,
    status,
    startHealing,
    stopHealing,
    /** Merge-patches the spec, and waits until a pass has gone by the result. */
    async edit(spec: object) {
      const patch = `--patch=${JSON.stringify({ spec })}`;
      const generation = await lab.kubectl(
        "patch",
        "statefulcluster",
        "db",
        "--type=merge",
        patch,
        "--output=jsonpath={.metadata.generation}",
      );
      await lab.until(
        "Reknit has seen the edit",
        async () => (await status()).observedGeneration === Number(generation),
      );
    },
    unwritableSince: async () => (await status()).concerns?.[0]?.unwritableSince,

    /** Makes the outage older, so that a test need not wait for its page. A pass that is under way can undo that. */
    async backdateOutage(ms: number) {
      const value = new Date(Date.parse((await this.unwritableSince())!) - ms).toISOString();
      const patch = JSON.stringify([{ op: "replace", path: "/status/concerns/0/unwritableSince", value }]);
      await lab.until("the outage has paged", async () => {
        await lab.kubectl(
          "patch",
          "statefulcluster",
          "db",
          "--subresource=status",
          "--type=json",
          `--patch=${patch}`,
        );
        return (await status()).findings?.some(({ code }) => code === "WritesDown");
      });
    },
    primaries: async () => primariesIn(await untilOneGroup(lab)),

    /** What Reknit's own statements make of this server now. */
    async read(pod: string) {
      const connection = await connectAsRoot(lab, pod);
      const query = async (sql: string, values?: unknown[]) =>
        (await connection.query<RowDataPacket[]>(sql, values))[0];
      return readServer({ query }, { redact: (text) => text }).finally(() => connection.destroy());
    },

    /** The pods that this command has been sent to during the running test. */
    async sent(verb: string) {
      const outcomes = outcomesIn((await journal()).slice(earlierEntries));
      const tried = outcomes.filter(
        (outcome) => outcome.verb === verb && ["done", "failed"].includes(outcome.result),
      );
      return [...new Set(tried.map(({ target }) => target.name))];
    },

    /** Every message that this finding has had during the running test. */
    async reported(code: string) {
      const findings = (await journal())
        .slice(earlierEntries)
        .flatMap((entry) => (entry.kind === "plan" ? entry.plan.findings : []));
      return findings.filter((finding) => finding.code === code).map(({ message }) => message);
    },

    /** Each answer of this server that was journalled during the running test. */
    async seenOf(pod: string) {
      const plans = (await journal()).slice(earlierEntries).filter((entry) => entry.kind === "plan");
      return plans
        .filter(({ concern }) => concern === "membership")
        .map(({ snapshot }) => seenSchema.parse(snapshot.seen).servers[pod])
        .flatMap((answer) => (answer?.kind === "answered" ? [answer.value] : []));
    },

    /** Approves the waiting plan. On a busy machine a probe can time out and make an approval lapse, so it may take several. */
    async approve(verb: string, pod: string) {
      await lab.until(`${verb} is approved and sent to ${pod}`, async () => {
        const plan = (await status()).concerns?.find(({ name }) => name === "membership")?.pendingPlan;
        if (plan?.actions.some((action) => action.verb === verb && action.target.name === pod))
          await this.edit({ approvedPlan: plan.id });
        return (await this.sent(verb)).includes(pod);
      });
    },

    whileNobodyWrites: (work: () => Promise<void>) => writer.whilePaused(work),

    async untilFinding(code: string, message: RegExp) {
      await lab.untilValue(
        `${code} is reported`,
        async () => (await status()).findings ?? [],
        (findings) => findings.some((finding) => finding.code === code && message.test(finding.message)),
      );
    },

    /** One group of three, with equal checksums and every acknowledged write, and Reknit says so too. */
    async expectWhole() {
      expect(primariesIn(await untilOneGroup(lab))).toHaveLength(mode === "single-primary" ? 1 : 3);
      const copies = await compareCopies(lab, writer);
      expect(copies).toEqual(Array.from({ length: 3 }, () => ({ checksum: copies[0]!.checksum, lost: [] })));
      await lab.untilValue("Reknit reports it whole", status, ({ conditions, findings }) =>
        Boolean(
          conditions?.some(({ type, status: value }) => type === "Ready" && value === "True") &&
          findings?.length === 0,
        ),
      );
      const recorded = JSON.stringify([await journal(), await status()]);
      for (const password of Object.values(passwords))
        expect(recorded).not.toContain(JSON.stringify(password).slice(1, -1));
    },
  };
}
export type SharedGroup = ReturnType<typeof sharedGroup>;

function primariesIn(view: string[]) {
  return view.filter((line) => line.endsWith("PRIMARY")).map((line) => line.split(" ")[0]!);
}
