import * as z from "zod";
import { insist } from "../../base/errors.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import type { CommandOf } from "./commands.ts";
import type { ClusterContext, Servers } from "./servers.ts";
import { includesSlot } from "./slots.ts";
import type { ServerState } from "./snapshot.ts";

/** MIGRATE blocks both servers, so it takes few keys at a time. */
const batchSize = 100;
/** What is left waits for the next pass. */
const workMs = 3000;
const transferMs = 2000;

/** Moves an open slot's remaining keys, and only then its ownership. In any other order, keys are lost. */
export async function finishMigration(
  { target: { name: from }, to, slot: number }: CommandOf<"finish-migration">,
  { source, target }: { source: ServerState; target: ServerState },
  context: ClusterContext,
  servers: Servers,
): Promise<void> {
  const slot = String(number);
  const setSlot = (pod: string, ...words: string[]): Promise<void> =>
    servers.call(pod, "CLUSTER", "SETSLOT", slot, ...words);
  const address = source.peers.find(({ id }) => id === to.id);
  insist(
    includesSlot(source.self.slots, number) && address !== undefined,
    `${from} no longer owns slot ${slot}`,
  );
  insist(!includesSlot(target.self.slots, number), `${to.pod} owns slot ${slot} already`);
  await setSlot(to.pod, "IMPORTING", source.self.id);
  await setSlot(from, "MIGRATING", to.id);

  // A MIGRATE that timed out can leave a key on both sides. Clients have gone on using the source's, so that one wins.
  const destination = [address?.ip ?? "", String(address?.port), "", "0", String(transferMs), "REPLACE"];
  const migrate = ["MIGRATE", ...destination, ...(await loginWords(context)), "KEYS"];
  for (const deadline = Date.now() + workMs; Date.now() < deadline;) {
    const [listed] = await servers.send(from, [["CLUSTER", "GETKEYSINSLOT", slot, String(batchSize)]], {
      binary: true,
    });
    const keys = z.array(z.string()).parse(valueOf(listed));
    if (keys.length === 0) {
      // The target takes a higher epoch with this, and tells every peer.
      await setSlot(to.pod, "NODE", to.id);
      // A source that has just lost its last slot is a replica by now, and refuses this.
      await servers.send(from, [["CLUSTER", "SETSLOT", slot, "NODE", to.id]]);
      return;
    }
    valueOf((await servers.send(from, [[...migrate, ...keys]], { binary: true }))[0]);
  }
}

async function loginWords(context: ClusterContext): Promise<string[]> {
  const { credentials } = context.spec.nodes;
  if (!credentials) return [];
  const { username, password } = await context.credentials(credentials);
  const words = username === undefined ? ["AUTH", password] : ["AUTH2", username, password];
  return words.map((word) => Buffer.from(word).toString("latin1"));
}
