import type { PodSummary } from "../sandbox/pods.ts";
import { type ClusterLab, tags, withServer, type Write } from "./client.ts";
import { podNames } from "./manifests.ts";

export type Member = PodSummary & { id: string };
export interface LabShard {
  master: Member;
  replica: Member;
}

/** Asks the servers, never Reknit. Gives the shards in the order of `tags`, and rejects with what is amiss. */
export async function wholeShards(lab: ClusterLab): Promise<LabShard[]> {
  const pods = (await lab.pods()).filter(({ ready, deleting }) => ready && !deleting);
  if (pods.length < podNames.length) throw new Error(`only ${pods.length} pods run`);
  const servers = await Promise.all(
    pods.map(async (pod) => {
      const replies = await withServer(lab, pod, (redis) =>
        Promise.all([redis.cluster("NODES"), redis.cluster("INFO"), redis.info("replication")]),
      );
      const [nodes, said] = [String(replies[0]), replies.join("\n")];
      const [amiss] =
        /cluster_state:fail|master_link_status:down|,(fail|noaddr)|handshake|\[\d+-[<>]/.exec(said) ?? [];
      if (amiss) throw new Error(`${pod.name} says ${amiss}`);
      if (!said.includes(`cluster_known_nodes:${podNames.length}`))
        throw new Error(`${pod.name} lists ${nodes}`);
      if (!nodes.includes(` ${pod.ip}:`)) throw new Error(`${pod.name} gives clients its old address`);
      const [id = "", , , follows, , , , , ...slots] = nodes
        .split("\n")
        .find((line) => line.includes("myself"))!
        .split(" ");
      return { ...pod, id, follows, nodes, slots: slots.map((range) => range.split("-").map(Number)) };
    }),
  );
  return tags.map(({ slot }) => {
    const [master, rival] = servers.filter(({ slots }) =>
      slots.some(([first = 0, last = first]) => first <= slot && slot <= last),
    );
    const replica = servers.find(({ follows }) => follows === master?.id);
    if (!master || rival || !replica) throw new Error(`slot ${slot} lacks one master with a replica`);
    // A master votes only for a server that it knows as that shard's replica.
    const known = new RegExp(`^${replica.id} \\S+ \\S+ ${master.id} `, "m");
    const unaware = servers.find(({ nodes }) => !known.test(nodes));
    if (unaware) throw new Error(`${unaware.name} does not know whom ${replica.name} follows`);
    return { master, replica };
  });
}

export function untilWhole(lab: ClusterLab) {
  return lab.until("the cluster is whole", () => wholeShards(lab));
}

/** The writes that the masters of a whole cluster lack. */
export async function missingWrites(lab: ClusterLab, acknowledged: Write[]) {
  const writes = [...acknowledged];
  const reads = (await wholeShards(lab)).map(({ master }, at) =>
    withServer(lab, master, (redis) => redis.keys(`{${tags[at]!.tag}}*`)),
  );
  const held = new Set((await Promise.all(reads)).flat());
  return writes.filter(({ key }) => !held.has(key));
}
