import type * as z from "zod";
import { AccessDenied } from "../../base/errors.ts";
import { codeOf, codes, type Document, type MongoClient } from "./client.ts";
import { isLater } from "./optime.ts";
import * as replies from "./replies.ts";
import type { Config, Optime, Server, State } from "./snapshot.ts";

/** The refusals of replSetGetStatus that are answers. `hello` looks the same on a blank and a REMOVED server. */
const stateByCode: Record<number, State> = {
  [codes.notYetInitialized]: "BLANK",
  [codes.invalidReplicaSetConfig]: "REMOVED",
  [codes.noReplicationEnabled]: "STANDALONE",
};

/** Without its largest parts. */
const serverStatus = {
  serverStatus: 1,
  wiredTiger: 0,
  tcmalloc: 0,
  metrics: { commands: false, aggStageCounters: false, operatorCounters: false, query: false },
};

async function ask<Reply>(client: MongoClient, command: Document, schema: z.ZodType<Reply>): Promise<Reply> {
  return schema.parse(await client.command(command));
}

/** For what a plan can do without. A lost connection still rejects, since the rest of the reading is then out of date. */
async function unlessRefused<Reply>(reply: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof AccessDenied || codeOf(error) !== undefined) return undefined;
    throw error;
  }
}

export function readHello(client: MongoClient): Promise<replies.Hello> {
  return ask(client, { hello: 1 }, replies.helloSchema);
}

/** What is asked between passes: its role, its primary and its configuration's version. It needs no login. */
export async function readSigns(client: MongoClient): Promise<string> {
  return JSON.stringify(await readHello(client));
}

export async function readServer(client: MongoClient): Promise<Server> {
  const hello = await readHello(client);
  const process = hello.topologyVersion.processId;
  if (hello.msg === "isdbgrid" || hello.configsvr !== undefined) return { process, state: "SHARDED" };
  const status = await readStatus(client, hello);
  const options = await unlessRefused(ask(client, { getCmdLineOpts: 1 }, replies.optionsSchema));
  const { replication, sharding } = options?.parsed ?? {};
  if (sharding?.clusterRole !== undefined) return { process, state: "SHARDED" };
  // The option may go on with a list of seeds, as in rs0/db-0,db-1.
  const setName = hello.setName ?? replication?.replSetName ?? replication?.replSet?.split("/")[0];
  const server = { process, me: hello.me, setName, ...status };
  return server.state === "STANDALONE" ? server : { ...server, ...(await readDetails(client, server)) };
}

async function readStatus(client: MongoClient, hello: replies.Hello): Promise<Omit<Server, "process">> {
  try {
    const status = await ask(client, { replSetGetStatus: 1 }, replies.statusSchema);
    return status.state === "PRIMARY" && !hello.isWritablePrimary ? { ...status, state: "ELECTED" } : status;
  } catch (error) {
    if (error instanceof AccessDenied && servesNoData(hello))
      return { state: hello.arbiterOnly ? "ARBITER" : "STARTUP2" };
    const state = stateByCode[codeOf(error) ?? 0];
    if (!state) throw error;
    return { state };
  }
}

async function readDetails(client: MongoClient, { state, optime }: Server): Promise<Partial<Server>> {
  const figures = await unlessRefused(ask(client, serverStatus, replies.serverStatusSchema));
  const { catalogStats: stored, repl, metrics } = figures ?? {};
  if (state === "BLANK") return { hasData: stored && stored.collections + stored.timeseries > 0 };
  const config = await unlessRefused(ask(client, { replSetGetConfig: 1 }, replies.configSchema));
  return {
    config,
    optime: state === "REMOVED" ? await unlessRefused(lastWrite(client)) : optime,
    // The id alone proves nothing, since an unclean shutdown raises it too.
    rollback: metrics?.repl.stateTransition.lastStateTransition === "rollback" ? repl?.rbid : undefined,
    ...(config && (await readWriteRules(client, config, state === "PRIMARY"))),
  };
}

async function readWriteRules(
  client: MongoClient,
  config: Config,
  isPrimary: boolean,
): Promise<Partial<Server>> {
  const hasArbiter = config.members.some(({ arbiter }) => arbiter);
  if (!isPrimary && !hasArbiter) return {};
  const defaults = await unlessRefused(
    ask(client, { getDefaultRWConcern: 1, inMemory: true }, replies.defaultsSchema),
  );
  const hasImplicitDefault = (hasArbiter && defaults?.defaultWriteConcernSource === "implicit") || undefined;
  if (!isPrimary) return { hasImplicitDefault };
  // No operation has this id, so the reply holds nobody's query.
  const operations = await unlessRefused(ask(client, { currentOp: 1, opid: -1 }, replies.operationsSchema));
  // Where the default is w: 1 only by implication, the reply shows no value.
  const { w = 1 } = defaults?.defaultWriteConcern ?? {};
  return {
    hasImplicitDefault,
    locked: operations?.fsyncLock,
    acknowledgesAlone: defaults ? w === 1 : hasArbiter,
  };
}

async function findInOplog(client: MongoClient, query: Document): Promise<Optime | undefined> {
  const find = { find: "oplog.rs", ...query, projection: { ts: 1, t: 1 }, limit: 1, singleBatch: true };
  return replies.foundSchema.parse(await client.command(find, "local")).cursor.firstBatch[0];
}

function lastWrite(client: MongoClient): Promise<Optime | undefined> {
  return findInOplog(client, { sort: { $natural: -1 } });
}

/** Two oplogs that share an entry share all that came before it. */
export async function hasWrite(client: MongoClient, { term, seconds, increment }: Optime): Promise<boolean> {
  const found = await findInOplog(client, { filter: { ts: { $timestamp: { t: seconds, i: increment } } } });
  return found?.term === term;
}

/** An oplog that begins later shows nothing: it has rolled over, or its member has copied the data since. */
export async function lacksWrite(client: MongoClient, write: Optime): Promise<boolean> {
  if (await hasWrite(client, write)) return false;
  const first = await findInOplog(client, { sort: { $natural: 1 } });
  return first !== undefined && isLater(write, first);
}

/** An arbiter never has users, and a member has none until it has copied them. */
function servesNoData({ setName, isWritablePrimary, secondary }: replies.Hello): boolean {
  return setName !== undefined && !isWritablePrimary && !secondary;
}

/**
 * Whether a server that refused a login may have no users at all. Such a server shows its status, and not its
 * configuration, to anyone on its loopback, which is where a port-forward arrives.
 */
export async function mayLackUsers(client: MongoClient): Promise<boolean> {
  const isDenied = (command: Document): Promise<boolean> =>
    client.command(command).then(
      () => false,
      (error: unknown) => error instanceof AccessDenied,
    );
  if (!(await isDenied({ replSetGetConfig: 1 }))) return false;
  return !(await isDenied({ replSetGetStatus: 1 })) || servesNoData(await readHello(client));
}
