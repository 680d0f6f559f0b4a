import * as z from "zod";
import { insist } from "../../base/errors.ts";
import { sameJson } from "../../base/json.ts";
import type { Context } from "../../engine-kit/concern.ts";
import type { Action } from "../../model/plan.ts";
import type { MongoClient, Open } from "./client.ts";
import { commandSchema, type Vote, type Witness, witnessSchema } from "./commands.ts";
import { readServer } from "./read-server.ts";
import { owedPriorityTag, rawConfigSchema, type RawEntry } from "./replies.ts";
import { defaultUser, type MongodbSpec } from "./spec.ts";
import { switchOver } from "./switchover.ts";

/** A reconfiguration waits for a majority, and must give up before the pass does. */
const maxTimeMS = 5000;

export async function run(action: Action, context: Context<MongodbSpec>, open: Open): Promise<void> {
  const command = commandSchema.parse(action);
  const reach = (witness: Witness): Promise<MongoClient> => reachUnchanged(witness, context, open);
  const [client] = await Promise.all([reach(command.on), ...command.witnesses.map(reach)]);

  async function reconfigure(change: (members: RawEntry[]) => object[], force = false): Promise<void> {
    const { config } = rawConfigSchema.parse(await client.command({ replSetGetConfig: 1 }));
    insist(config.version === command.on.version, "the configuration has changed");
    // The server sets the term, and refuses a version that another change has taken meanwhile.
    const { term: _term, ...rest } = config;
    const replSetReconfig = { ...rest, version: config.version + 1, members: change(config.members) };
    await client.command({ replSetReconfig, force, maxTimeMS });
  }
  const edit = (id: number, change: (entry: RawEntry) => object): Promise<void> =>
    reconfigure((members) => members.map((entry) => (entry._id === id ? change(entry) : entry)));

  switch (command.verb) {
    case "initiate": {
      const members = command.members.map((member, index) => ({ _id: index, ...member }));
      await client.command({ replSetInitiate: { _id: command.setName, members } });
      return;
    }
    case "create-user":
      return createUser(client, context);
    case "add-member": {
      const added = withVote({ _id: command.id, host: command.host, tags: {} }, command.vote);
      return reconfigure((members) => [...members, added]);
    }
    case "remove-member":
      return reconfigure((members) => members.filter(({ _id }) => _id !== command.id));
    case "rename-member":
      return edit(command.id, (entry) => ({ ...entry, host: command.host }));
    case "set-vote":
      return edit(command.id, (entry) => withVote(entry, command.vote));
    case "set-write-concern": {
      // Majority writes may hang until the change that follows this.
      const writeConcern = { w: 1 };
      await client.command({ setDefaultRWConcern: 1, defaultWriteConcern: { w: command.w }, writeConcern });
      return;
    }
    case "force-config": {
      const stay = (members: RawEntry[]): object[] =>
        command.members.map(({ id, host }) => ({ ...members.find(({ _id }) => _id === id), host }));
      return reconfigure(stay, true);
    }
    case "switchover": {
      const rivals = command.rivals.map((pod) => open(context, pod));
      const [from, ...others] = await Promise.all([reach(command.from), ...rivals]);
      return switchOver(from, client, others);
    }
  }
}

const witnessedSchema = z.object({ verb: z.literal("delete"), witnesses: z.array(witnessSchema) });

/** A member's copy is deleted only while the servers that are to replace it are as they were seen. */
export async function confirm(action: Action, context: Context<MongodbSpec>, open: Open): Promise<void> {
  const { witnesses = [] } = witnessedSchema.safeParse(action).data ?? {};
  await Promise.all(witnesses.map((witness) => reachUnchanged(witness, context, open)));
}

async function reachUnchanged(
  seen: Witness,
  context: Context<MongodbSpec>,
  open: Open,
): Promise<MongoClient> {
  const client = await open(context, seen.pod);
  const { process, state, config, optime } = await readServer(client);
  insist(process === seen.process, `the server in ${seen.pod} has restarted`);
  insist(state === seen.state && config?.version === seen.version, `${seen.pod} has changed its state`);
  insist(!seen.optime || sameJson(optime, seen.optime), `${seen.pod} has stored more writes`);
  return client;
}

function withVote<Some extends Pick<RawEntry, "tags">>(entry: Some, vote: Vote): Some {
  const { votes, priority, owedPriority } = vote;
  const { [owedPriorityTag]: _paid, ...tags } = entry.tags;
  const owed = owedPriority !== undefined && { [owedPriorityTag]: String(owedPriority) };
  return { ...entry, votes, priority, tags: { ...tags, ...owed } };
}

async function createUser(client: MongoClient, context: Context<MongodbSpec>): Promise<void> {
  const account = context.spec.members.credentials;
  if (!account) throw new Error("the spec names no credentials");
  const { username = defaultUser, password } = await context.credentials(account);
  const writeConcern = { w: "majority", wtimeout: maxTimeMS };
  await client.command({ createUser: username, pwd: password, roles: ["root"], writeConcern });
}
