import { redisImage } from "../../lab/images/catalog.ts";
import { redisStatefulCluster } from "../../lab/redis/manifests.ts";
import { untilWhole, wholeCluster } from "../../lab/redis/whole.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import type { Evidence } from "../evidence.ts";
import { lossOf, type Write } from "../judge/losses.ts";
import { holds, type Sighting } from "../judge/processes.ts";
import { insistOnWrites, type Subject, untilAdopted } from "../subject.ts";
import { rebuildAround } from "./by-hand.ts";
import type { Layout } from "./layouts.ts";
import { startWitness } from "./witness.ts";
import { createWriter } from "./writer.ts";

interface Options {
  name: string;
  /** Whether it has a StatefulCluster. A twin differs in nothing else. */
  managed: boolean;
  layout: Layout;
  evidence: Evidence;
}

/** Three Redis pods and three sentinels. */
export function redisSubject(lab: Sandbox, { name, managed, layout, evidence }: Options): Subject {
  const stopping = new AbortController();
  const writer = createWriter(lab, stopping.signal);
  const witness = startWitness(lab, stopping.signal, ({ writes, ...sighting }) => {
    const held = writer.acknowledged.filter(({ id }) => holds(writes, id));
    evidence.note("sightings", {
      cluster: name,
      ...sighting,
      writes: held.length,
      lastWrite: held.at(-1)?.id,
    });
  });
  const judged = new Set<number>();
  const unjudged = () => writer.acknowledged.filter(({ id }) => !judged.has(id));
  const acknowledged = () => writer.acknowledged.length;

  /** Those of the writes that none of `keepers` holds. */
  function lossesOf(writes: Write[], keepers: Sighting[], servers: Sighting[]) {
    const lost = writes.filter(({ id }) => !keepers.some((keeper) => holds(keeper.writes, id)));
    for (const { id } of lost) judged.add(id);
    const alive = servers.map(({ runId }) => runId);
    return lost.map((write) => lossOf(write, witness.processes, alive));
  }

  const mendByHand = () =>
    writer.whilePaused(async () => {
      const writes = unjudged();
      const servers = await witness.lookAfresh();
      const held = (server: Sighting) => writes.filter(({ id }) => holds(server.writes, id)).length;
      const [fullest, ...others] = servers.toSorted((a, b) => held(b) - held(a));
      const losses = lossesOf(writes, [fullest!], servers);
      await rebuildAround(lab, layout, fullest!, others);
      return losses;
    });

  return {
    name,
    engine: "redis",
    lab,
    resource: managed ? "cache" : undefined,
    acknowledged,
    outages: writer.outages,
    mendByHand,
    async begin() {
      await lab.apply(layout.workloads(await lab.image(redisImage)));
      // Sentinel may fail over while the pods first start, which is no fault of any round.
      if (layout.formsItself) await untilWhole(lab);
      if (managed) await lab.apply(redisStatefulCluster());
      await untilWhole(lab);
      if (managed) await untilAdopted(lab, "cache");
      writer.start();
    },
    async whole() {
      const { master, replicas, sentinels } = await wholeCluster(lab);
      await insistOnWrites({ lab, acknowledged });
      return {
        leader: master,
        ...Object.fromEntries(replicas.map((pod, index) => [`follower-${index + 1}`, pod])),
        ...Object.fromEntries(sentinels.map((pod, index) => [`sentinel-${index + 1}`, pod])),
      };
    },
    async audit() {
      const writes = unjudged();
      const servers = await witness.lookAfresh();
      // A failover may have begun since it was whole, so any server's copy counts. The next round sees how that ends.
      return lossesOf(writes, servers, servers);
    },
    stop: () => stopping.abort(),
  };
}
