// oxlint-disable-next-line typescript/triple-slash-reference -- ambient modules cannot be imported
/// <reference path="./driver-internals.d.ts" />
import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import cassandra, { type ClientOptions } from "cassandra-driver";
import * as clientOptions from "cassandra-driver/lib/client-options.js";
import Connection from "cassandra-driver/lib/connection.js";
import * as requests from "cassandra-driver/lib/requests.js";
import { AccessDenied, WrongPassword } from "../../base/errors.ts";
import type { Context, Credentials } from "../../engine-kit/concern.ts";
import { exchangesUntil, lossOf } from "../../engine-kit/connection-loss.ts";
import { type Endpoint, type Reusable, reuseOrOpen } from "../../engine-kit/reusable.ts";
import { overTls } from "../../engine-kit/tls.ts";
import { lacksAuthQuorum } from "./auth-quorum.ts";
import { askTimeoutMs, type CqlClient, type CqlTarget } from "./client.ts";

const { auth, errors, types } = cassandra;

export function connect(context: Context, target: CqlTarget): Promise<CqlClient> {
  const { pod, port } = target;
  return context.logIn(target, target.credentials, async (credentials) => {
    const tls = target.tls && (await context.tls(target.tls));
    const endpoint = { pod, port, tls, session: credentials, timeoutMs: askTimeoutMs };
    return reuseOrOpen(context, endpoint, (tunnel) => open(tunnel, endpoint, credentials));
  });
}

/**
 * The driver's Client takes no socket, discovers the ring and reconnects on timers. Its Connection
 * does none of that, so this drives one directly: the tunnel is the only socket there is.
 */
async function open(
  tunnel: Duplex,
  { pod, port, tls }: Endpoint,
  credentials?: Credentials,
): Promise<Reusable<CqlClient>> {
  const socket = tls ? overTls(tunnel, tls) : tunnel;
  const close = (): void => [socket, tunnel].forEach((layer) => layer.destroy());

  // The name only appears in messages. With the version given, the driver never dials again to negotiate one.
  const name = `${pod}:${port}`;
  const connection = new Connection(name, types.protocolVersion.v4, optionsFor(name, credentials));
  const lost = lossOf(tunnel, socket);
  connection.netClient = socket;
  connection.bindSocketListeners();
  const garbled = new Promise<never>((_resolve, reject) => {
    for (const stage of [connection.protocol, connection.parser])
      stage.on("error", () => reject(new Error("the reply is not CQL")));
  });
  const broken = Promise.race([lost, garbled]);
  broken.catch(close);
  const exchanges = exchangesUntil(broken);

  async function call<Reply>(reply: Promise<Reply>): Promise<Reply> {
    try {
      return await exchanges.reply(reply);
    } catch (error) {
      if (!(error instanceof errors.ResponseError)) close();
      if (!isDenial(error) || lacksAuthQuorum(error.message)) throw error;
      throw new (error instanceof errors.AuthenticationError ? WrongPassword : AccessDenied)(error.message);
    }
  }

  async function query(cql: string): Promise<unknown[]> {
    const { rows = [] } = await call(connection.send(new requests.QueryRequest(cql), null));
    return JSON.parse(JSON.stringify(rows)) as unknown[];
  }

  const startup = promisify((done: (error?: Error) => void) => connection.startup(done));
  await call(startup()).catch((error: unknown) => {
    close();
    throw error;
  });
  // CQL cannot log in twice on one connection, so a kept one is only watched.
  const poll = async (): Promise<string> =>
    JSON.stringify(await query("SELECT bootstrapped FROM system.local WHERE key='local'"));
  return { client: { query, close }, isBusy: exchanges.isBusy, poll };
}

function optionsFor(name: string, credentials?: Credentials): ClientOptions {
  return clientOptions.extend({
    contactPoints: [name],
    // The caller sets the deadline, so the driver needs no timer.
    socketOptions: { readTimeout: 0 },
    pooling: { heartBeatInterval: 0 },
    ...(credentials && {
      authProvider: new auth.PlainTextAuthProvider(credentials.username ?? "cassandra", credentials.password),
    }),
  });
}

function isDenial(error: unknown): error is Error {
  if (error instanceof errors.AuthenticationError) return true;
  return error instanceof errors.ResponseError && error.code === types.responseErrorCodes.unauthorized;
}
