// oxlint-disable-next-line typescript/triple-slash-reference -- ambient modules cannot be imported
/// <reference path="./driver-internals.d.ts" />
import type { Duplex } from "node:stream";
import { BSON, MongoClient as Driver, MongoServerError } from "mongodb";
import { makeConnection, performInitialHandshake } from "mongodb/lib/cmap/connect.js";
import { MongoClientAuthProviders } from "mongodb/lib/mongo_client_auth_providers.js";
import { ns } from "mongodb/lib/utils.js";
import { AccessDenied, messageOf, WrongPassword } from "../../base/errors.ts";
import type { Credentials } from "../../engine-kit/concern.ts";
import { exchangesUntil, lossOf } from "../../engine-kit/connection-loss.ts";
import { type Endpoint, type Reusable, reuseOrOpen } from "../../engine-kit/reusable.ts";
import { overTls } from "../../engine-kit/tls.ts";
import { codes, CommandError, type Dial, type Document, type MongoClient } from "./client.ts";
import { readSigns } from "./read-server.ts";
import { defaultPort, defaultUser } from "./spec.ts";

interface Connected extends MongoClient {
  refusal(): Promise<WrongPassword | undefined>;
}

export const connect: Dial = async (context, pod, credentials) => {
  const { port = defaultPort, tls: tlsSpec } = context.spec.members;
  const endpoint = { pod, port, tls: tlsSpec && (await context.tls(tlsSpec)), session: credentials };
  const client = await reuseOrOpen(context, endpoint, (tunnel) => open(tunnel, endpoint, credentials));
  return { client, refusal: await client.refusal() };
};

/**
 * The driver's MongoClient takes no socket, and monitors the server on timers. Its Connection does neither, so this
 * drives one directly, and the MongoClient only works out the options.
 */
async function open(
  tunnel: Duplex,
  { pod, port, tls }: Endpoint,
  credentials?: Credentials,
): Promise<Reusable<Connected>> {
  const socket = tls ? overTls(tunnel, tls) : tunnel;
  const lost = lossOf(tunnel, socket);
  lost.catch(() => [socket, tunnel].forEach((layer) => layer.destroy()));
  const exchanges = exchangesUntil(lost);

  const auth = credentials && { ...credentials, username: credentials.username ?? defaultUser };
  const options = {
    ...new Driver(`mongodb://${pod}:${port}`, { auth, appName: "reknit", directConnection: true }).options,
    id: 1,
    authProviders: new MongoClientAuthProviders(),
  };
  // The caller sets the deadline, and a tunnel has no timer of its own.
  const connection = makeConnection(options, Object.assign(socket, { setTimeout: () => socket }));

  // A connection takes one command at a time, and one that its caller gave up on may still be running.
  let last: Promise<unknown> = Promise.resolve();
  function inTurn<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    const reply = last.then(() => exchanges.reply(send()).catch(rethrow));
    last = reply.catch(() => undefined);
    return reply;
  }

  async function command(document: Document, database = "admin"): Promise<unknown> {
    const request = BSON.EJSON.deserialize(document) as Document;
    const send = (): Promise<Document> =>
      connection.command(ns(`${database}.$cmd`), request, { directConnection: true });
    return BSON.EJSON.serialize(await inTurn(send));
  }

  async function logIn(): Promise<WrongPassword | undefined> {
    try {
      await inTurn(() => performInitialHandshake(connection, options));
      // The driver sends no login to an arbiter.
      return auth && connection.hello.arbiterOnly ? new WrongPassword("an arbiter has no users") : undefined;
    } catch (error) {
      if (error instanceof WrongPassword) return error;
      // A server that requires TLS hangs up without a word.
      if (tls || !/closed|reset/i.test(messageOf(error))) throw error;
      throw new Error("the server closed the connection. If it requires TLS, set members.tls");
    }
  }

  const refusal = await logIn();
  const poll = (): Promise<string> => readSigns({ command });
  return { client: { command, refusal: async () => refusal }, isBusy: exchanges.isBusy, poll };
}

function rethrow(error: unknown): never {
  if (!(error instanceof MongoServerError) || typeof error.code !== "number") throw error;
  // This refusal goes on to quote the whole command, which may hold a password.
  const refusal = new CommandError(error.code, error.message.replace(/ \{.*/s, ""));
  if (error.code === codes.authenticationFailed) throw new WrongPassword(refusal.message);
  throw error.code === codes.unauthorized ? new AccessDenied(refusal.message) : refusal;
}
