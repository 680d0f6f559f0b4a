import { seconds } from "../../../base/duration.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import type { ServedShard } from "./spares.ts";
import { to } from "./steps.ts";
import { isInSync, peerOf, type Server, type Shard, type View } from "./view.ts";

// A replica keeps two addresses of its master: the one in its list of peers, and the one that it dials. Redis can
// change the first and leave the second, and the replica then copies from whichever server has that.

/** Whether another server has the address that this replica dials for a master that does not answer. */
export function dialsStranger({ upstream }: Server, { servers }: View): boolean {
  return servers.some(({ pod }) => pod.status.podIP === upstream?.host);
}

export function keepLinked({ master, replicas }: ServedShard): PlanPart {
  const parts = replicas
    .filter((replica) => !isInSync(replica, master))
    .map((replica): PlanPart => {
      const { name, upstream } = replica;
      const message = `The replica ${name} is not in sync with its master ${master.name}.`;
      const listed = peerOf(replica, master.id);
      const knowsAddress = listed && !listed.failing && listed.ip === master.pod.status.podIP;
      const dialsOldAddress = knowsAddress && upstream && upstream.host !== listed.ip;
      return {
        findings: [finding("ReplicaNotSyncing", message, aboutPod(name))],
        repairs: dialsOldAddress ? [relink(replica, master.id, "Its master has left that address.")] : [],
      };
    });
  return merge(...parts);
}

/** For a shard that has to wait for a master. Once another id has answered at the listed address, Redis blanks it, or takes a peer's. */
export function keepFromStrangers({ id, replicas }: Shard, view: View): PlanPart {
  const exposed = replicas.filter((replica) => replica.keys > 0 && dialsStranger(replica, view));
  const reason = "Another server has that address, and would overwrite its keys.";
  return {
    repairs: exposed
      .filter((replica) => ![undefined, replica.upstream?.host].includes(peerOf(replica, id)?.ip))
      .map((replica) => Object.assign(relink(replica, id, reason), { protects: true })),
    lookAgainMs: exposed.length > 0 ? seconds(1) : undefined,
  };
}

function relink(replica: Server, masterId: string, reason: string): Repair {
  const command: Command = { verb: "relink", ...to(replica, reason), masterId };
  return { id: `relink/${replica.name}`, process: replica.runId, actions: [command] };
}
