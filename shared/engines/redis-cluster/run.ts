import pRetry from "p-retry";
import { insist } from "../../base/errors.ts";
import { containerIdOf, containerRuns } from "../../engine-kit/container.ts";
import { readPods } from "../../engine-kit/read-group.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import { pods } from "../../kubernetes/resources.ts";
import type { Command, CommandOf } from "./commands.ts";
import { finishMigration } from "./migrate.ts";
import type { ClusterContext, Servers } from "./servers.ts";
import { countSlots, includesSlot } from "./slots.ts";
import type { ServerState } from "./snapshot.ts";
import { portOf } from "./spec.ts";

/** Redis answers OK to CLUSTER FAILOVER whatever comes of it, and gives up after five seconds. */
const promotionMs = { FORCE: 1000, switchover: 5500 };
const handshakeMs = 2000;
const catchUpMs = 2000;

/** No Redis command carries a precondition, so each is sent just after a fresh read of its server. */
export async function run(command: Command, context: ClusterContext, servers: Servers): Promise<void> {
  const { name: pod } = command.target;
  const read = async (name: string, runId: string): Promise<ServerState> => {
    const state = await servers.read(name);
    insist(state?.runId === runId, `the server in ${name} has restarted`);
    return state as ServerState;
  };
  const until = (ms: number, holds: (state: ServerState) => boolean, otherwise: string): Promise<void> =>
    waitUntil(ms, async () => holds(await read(pod, command.runId)), otherwise);
  const cluster = (...words: string[]): Promise<void> => servers.call(pod, "CLUSTER", ...words);
  const state = await read(pod, command.runId);
  const { self } = state;

  switch (command.verb) {
    case "meet":
      return meet(command, context, servers);
    case "replicate": {
      const { master } = command;
      insist(state.keys === 0 && self.slots.length === 0, `${pod} now holds data of its own`);
      await until(
        handshakeMs,
        ({ peers }) => peers.some(({ id }) => id === master.id),
        `${pod} has not heard from ${master.pod}`,
      );
      insist(
        (await read(master.pod, master.runId)).self.slots.length > 0,
        `${master.pod} is a master no longer`,
      );
      return cluster("REPLICATE", master.id);
    }
    case "relink":
      insist(self.follows === command.masterId, `${pod} follows another master now`);
      return cluster("REPLICATE", command.masterId);
    case "promote": {
      const { witnesses = [] } = command;
      insist(self.follows === command.masterId, `${pod} follows another master now`);
      insist(state.replid === command.replid, `${pod} has taken other data meanwhile`);
      if (witnesses.length > 0) {
        // A handshake is listed until the peer has answered.
        await meet({ ...command, peers: witnesses }, context, servers);
        const isAnswered = ({ meeting }: ServerState): boolean =>
          witnesses.some(({ ip }) => !meeting.includes(ip));
        await until(handshakeMs, isAnswered, `${pod} is cut off from the other servers`);
      }
      await confirmEnded(command, context);
      await cluster("FAILOVER", command.how);
      return until(promotionMs.FORCE, isMaster, "most masters had not voted for it after a second");
    }
    case "switchover": {
      const master = await read(command.master.pod, command.master.runId);
      insist(
        self.follows === command.master.id && state.upstream?.linked === true,
        `${pod} is not in sync now`,
      );
      // The master will hold its writes until the replica has them all, or in vain for five seconds.
      await until(catchUpMs, ({ offset }) => offset >= master.offset, `${pod} lags behind its master`);
      await until(handshakeMs, reachesVoters, `${pod} has no connection to its master, or to most masters`);
      await cluster("FAILOVER");
      return until(
        promotionMs.switchover,
        isMaster,
        "it did not catch up, or most masters did not vote for it",
      );
    }
    case "forget": {
      // Since Redis 7.2, a peer passes the word on.
      const isListed = state.peers.some(({ id }) => id === command.id);
      return isListed ? cluster("FORGET", command.id) : undefined;
    }
    case "assign":
      return assign(command, servers);
    case "reset":
      // A replica empties itself in a reset, and takes no FLUSHALL.
      if (isMaster(state)) await servers.call(pod, "FLUSHALL");
      return cluster("RESET", "HARD");
    case "finish-migration":
      return finishMigration(
        command,
        { source: state, target: await read(command.to.pod, command.to.runId) },
        context,
        servers,
      );
    case "name-owner": {
      const { slot, owner } = command;
      const isOwner = includesSlot((await read(owner.pod, owner.runId)).self.slots, slot);
      insist(isOwner && !includesSlot(self.slots, slot), `slot ${slot} has changed hands`);
      return cluster("SETSLOT", String(slot), "NODE", owner.id);
    }
    case "undo-migration": {
      const open = state.openSlots.find(({ slot }) => slot === command.slot);
      insist(
        open?.direction === "migrating" || open?.keys === command.keys,
        `slot ${command.slot} has changed on ${pod}`,
      );
      return cluster("SETSLOT", String(command.slot), "STABLE");
    }
  }
}

async function assign(
  { target: { name: pod }, slots, epoch }: CommandOf<"assign">,
  servers: Servers,
): Promise<void> {
  // Redis refuses this once the server has an epoch or a peer, and then settles equal epochs by itself.
  if (epoch !== undefined) await servers.send(pod, [["CLUSTER", "SET-CONFIG-EPOCH", String(epoch)]]);
  // Redis 6 has no ADDSLOTSRANGE. Either refuses a slot that has an owner.
  const each = slots.flatMap((range) =>
    Array.from({ length: countSlots([range]) }, (_, at) => String(range[0] + at)),
  );
  await servers.call(pod, "CLUSTER", "ADDSLOTS", ...each);
  if (epoch === undefined) await servers.call(pod, "CLUSTER", "BUMPEPOCH");
}

function isMaster({ self }: ServerState): boolean {
  return self.follows === undefined;
}

/** An introduction drops the connection for a moment. A request for votes is sent only once, while the master holds its writes. */
function reachesVoters({ self, peers }: ServerState): boolean {
  const masters = peers.filter(({ slots }) => slots.length > 0);
  const reached = masters.filter(({ disconnected }) => !disconnected);
  return 2 * reached.length > masters.length && reached.some(({ id }) => id === self.follows);
}

class NotYet extends Error {}

function waitUntil(ms: number, holds: () => Promise<boolean>, otherwise: string): Promise<void> {
  async function check(): Promise<void> {
    if (!(await holds())) throw new NotYet(otherwise);
  }
  const pace = { forever: true, minTimeout: 10, maxTimeout: 200, maxRetryTime: ms };
  return pRetry(check, { ...pace, shouldRetry: (error) => error instanceof NotYet });
}

/** To meet another cluster's server would merge the two, so each address must still be one of this cluster's pods. */
async function meet(
  { target, peers }: Pick<CommandOf<"meet">, "target" | "peers">,
  context: ClusterContext,
  servers: Servers,
): Promise<void> {
  const current = await readPods(context, context.spec.nodes.selector);
  const running = current.filter((pod) => containerRuns(pod, portOf(context.spec)));
  const addresses = new Map(running.map(({ metadata, status }) => [metadata.name, status.podIP]));
  for (const { pod, ip } of peers) insist(addresses.get(pod) === ip, `${pod} has left ${ip}`);
  const meetings = peers.map(({ ip, port, busPort }) => [
    "CLUSTER",
    "MEET",
    ip,
    String(port),
    String(busPort),
  ]);
  for (const reply of await servers.send(target.name, meetings)) valueOf(reply);
}

/** A master that is back may have taken writes that its replica lacks. */
async function confirmEnded(
  { ended }: CommandOf<"promote">,
  { kubernetes, cluster, spec }: ClusterContext,
): Promise<void> {
  const pod = ended && (await kubernetes.get(pods, { namespace: cluster.namespace, name: ended.pod }));
  if (!pod || !containerRuns(pod, portOf(spec))) return;
  insist(containerIdOf(pod, portOf(spec)) === ended.container, `a server has started in ${ended.pod}`);
}
