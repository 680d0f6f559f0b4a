import { mongodbImage } from "../../lab/images/catalog.ts";
import { mongodbClients } from "../../lab/mongodb/clients.ts";
import { mongodbSecret, mongodbStatefulCluster, mongodbStatefulSet } from "../../lab/mongodb/manifests.ts";
import { startWriter, type Writer } from "../../lab/mongodb/writer.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import { outageClock } from "../judge/outages.ts";
import { insistOnWrites, type Subject, untilAdopted } from "../subject.ts";

const memberPods = ["db-0", "db-1", "db-2"];
const electionTimeoutMs = 5000;

/** A set of three with a key file, each member on a volume. Its client asks for majority writes. */
export function mongodbSubject(
  lab: Sandbox,
  name: string,
  place: (workloads: object[]) => object[],
): Subject {
  let writer: Writer | undefined;
  const clients = mongodbClients(lab, {});
  const clock = outageClock();
  const judged = new Set<number>();
  const acknowledged = () => writer?.acknowledged.length ?? 0;

  return {
    name,
    engine: "mongodb",
    lab,
    resource: "db",
    acknowledged,
    outages: clock.outages,
    async begin() {
      const layout = { image: await lab.image(mongodbImage) };
      await lab.apply([
        ...place([mongodbSecret(layout), mongodbStatefulSet(layout)]),
        mongodbStatefulCluster(layout),
      ]);
      await clients.hasten(
        await lab.until("the set is whole", () => clients.primaryOfWhole(memberPods)),
        electionTimeoutMs,
      );
      await untilAdopted(lab, "db");
      writer = startWriter(clients, memberPods, { onAcknowledged: () => clock.acknowledged() });
    },
    async whole() {
      const pods = await lab.pods();
      const amiss = pods.find(({ ready, deleting }) => deleting || !ready);
      if (amiss) throw new Error(`${amiss.name} is not ready`);
      await insistOnWrites({ lab, acknowledged });
      const primary = await clients.primaryOfWhole(memberPods);
      const [first, second] = pods.filter((pod) => pod.name !== primary);
      return { leader: pods.find((pod) => pod.name === primary), "follower-1": first, "follower-2": second };
    },
    async audit() {
      const lacking = memberPods.map((pod) => lab.until(`${pod} has caught up`, () => writer!.lackedBy(pod)));
      const lost = [...new Set((await Promise.all(lacking)).flat())].filter((id) => !judged.has(id));
      for (const id of lost) judged.add(id);
      // No fault here touches a volume, so a majority write always has a surviving copy.
      return lost.map((id) => ({ id, kind: "had-a-copy", why: "a member of the set lacks it" }));
    },
    async mendByHand() {
      await Promise.all(memberPods.map((pod) => lab.deletePod(pod)));
      return [];
    },
    stop() {
      writer?.stop();
      void clients.close();
    },
  };
}
