import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { mongodbImage } from "../../lab/images/catalog.ts";
import { type Clients, mongodbClients } from "../../lab/mongodb/clients.ts";
import { type Layout, mongodbSecret, mongodbStatefulCluster, password } from "../../lab/mongodb/manifests.ts";
import { startWriter, type Writer } from "../../lab/mongodb/writer.ts";
import { outcomesIn } from "../../outcomes.ts";
import { type Reknit, startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";

export const podsUpTo = (count: number) => Array.from({ length: count }, (_, index) => `db-${index}`);

interface Shape {
  name: string;
  /** The pods at first. */
  pods: string[];
  layout?: (lab: Sandbox) => Promise<Omit<Layout, "image">>;
  workloads: (layout: Layout) => object[];
}

/** One set for several tests, initiated by Reknit from blank pods, with a client making majority writes throughout. */
export function sharedSet(shape: Shape) {
  const set = {} as { lab: Sandbox; layout: Layout; clients: Clients; writer: Writer; reknit: Reknit };
  let earlierEntries = 0;

  const status = async () =>
    (await set.lab.kubernetes.get(statefulClusters, { namespace: set.lab.namespace, name: "db" }))!.status;
  const membership = async () => (await status()).concerns?.find(({ name }) => name === "membership");
  const untilWhole = (pods: string[]) =>
    set.lab.until("the set is whole", () => set.clients.primaryOfWhole(pods));

  /** Merge-patches the spec, and waits until a pass has gone by the result. */
  async function edit(spec: object) {
    const patch = [
      "--type=merge",
      `--patch=${JSON.stringify({ spec })}`,
      "--output=jsonpath={.metadata.generation}",
    ];
    const generation = Number(await set.lab.kubectl("patch", "statefulcluster", "db", ...patch));
    await set.lab.until(
      "Reknit has seen the edit",
      async () => (await status()).observedGeneration === generation,
    );
  }

  /** The commands that have succeeded since this entry of the journal, as in `add-member db-3`. */
  async function done(from = earlierEntries) {
    const outcomes = outcomesIn((await set.reknit.journal()).slice(from));
    return outcomes
      .filter(
        ({ result, target }) => result === "done" && !["StatefulCluster", "Service"].includes(target.kind),
      )
      .map(({ verb, target }) => `${verb} ${target.name}`);
  }

  async function untilWrites() {
    const before = set.writer.acknowledged.length;
    await set.lab.until(
      "the client's writes are acknowledged",
      () => set.writer.acknowledged.length > before + 1,
    );
  }

  beforeAll(async () => {
    const lab = (set.lab = await openSandbox(shape.name));
    const layout = (set.layout = { image: await lab.image(mongodbImage), ...(await shape.layout?.(lab)) });
    set.clients = mongodbClients(lab, layout);
    await lab.apply([mongodbSecret(layout), ...shape.workloads(layout), mongodbStatefulCluster(layout)]);
    set.reknit = await startReknit(lab, { backend: "embedded", resyncMs: 3000 });
    await lab.until("elections are quicker", async () =>
      set.clients.hasten(await untilWhole(shape.pods), 3000).then(() => true),
    );
    set.writer = startWriter(set.clients, podsUpTo(4));
  });

  beforeEach(async () => {
    earlierEntries = (await set.reknit.journal()).length;
  });

  afterAll(async () => {
    set.writer?.stop();
    await set.reknit?.stop().finally(() => set.clients.close().finally(() => set.lab.remove()));
  });

  return Object.assign(set, {
    status,
    membership,
    edit,
    done,
    untilWhole,
    untilWrites,
    scale: (replicas: number) => set.lab.kubectl("scale", "statefulset", "db", `--replicas=${replicas}`),
    /** Stops or resumes a secondary's replication. It goes on voting. */
    replication: (pod: string, state: "stops" | "resumes") =>
      set.clients.ask(pod, {
        configureFailPoint: "stopReplProducer",
        mode: state === "stops" ? "alwaysOn" : "off",
      }),

    /** On a busy machine a probe can time out and make an approval lapse, so it may take several. */
    async approve(command: string) {
      expect(await done()).not.toContain(command);
      await set.lab.until(`${command} is approved and done`, async () => {
        const plan = (await membership())?.pendingPlan;
        if (plan?.actions.some(({ verb, target }) => `${verb} ${target.name}` === command))
          await edit({ approvedPlan: plan.id });
        return (await done()).includes(command);
      });
    },

    /** The servers and Reknit agree that it is whole, and each member has every acknowledged write. Gives the primary. */
    async expectWhole(pods: string[]) {
      await untilWhole(pods);
      await untilWrites();
      for (const pod of pods.filter((name) => !name.includes("arbiter")))
        expect(await set.lab.until(`${pod} has caught up`, () => set.writer.lackedBy(pod)), pod).toEqual([]);
      await set.lab.untilValue(
        "Reknit finds it healthy",
        membership,
        (concern) => concern?.state === "Healthy" && concern.members?.length === pods.length,
      );
      expect(JSON.stringify([await set.reknit.journal(), await status()])).not.toContain(
        JSON.stringify(password).slice(1, -1),
      );
      return untilWhole(pods);
    },
  });
}
