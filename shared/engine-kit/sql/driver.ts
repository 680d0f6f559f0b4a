import type { Duplex } from "node:stream";
import type { ConnectionOptions as TlsOptions, TLSSocket } from "node:tls";
import { type ConnectionOptions, createConnection, type SslOptions } from "mysql2";
import * as z from "zod";
import { AccessDenied, ServerFull, TimedOut, WrongPassword } from "../../base/errors.ts";
import { within } from "../../base/within.ts";
import { wrongPodError } from "../../kubernetes/pod-ip.ts";
import type { Context } from "../concern.ts";
import { exchangesUntil, lossOf } from "../connection-loss.ts";
import { type Reusable, reuseOrOpen } from "../reusable.ts";
import { type SqlClient, SqlError, type SqlParameter, type SqlTarget } from "./client.ts";

const wrongPassword = 1045;
const tooManyConnections = 1040;
/** A wrong host or grant; an expired or locked account; offline_mode; TLS required. */
const denials = new Set([1044, 1130, 1142, 1143, 1227, 1820, 1862, 3032, 3118, 3159, 3955]);

const refusalSchema = z.object({ errno: z.int().positive(), message: z.string() });

export async function connect(context: Context, target: SqlTarget): Promise<SqlClient> {
  const tls = target.tls && (await context.tls(target.tls));
  const { pod, port, credentials, multipleStatements } = target;
  if (!target.poll) return (await open(context.connect(pod, port), target, tls)).client;
  const session = [credentials, multipleStatements];
  return reuseOrOpen(context, { pod, port, tls, session }, (tunnel) => open(tunnel, target, tls));
}

async function open(tunnel: Duplex, target: SqlTarget, tls?: TlsOptions): Promise<Reusable<SqlClient>> {
  // Under TLS, mysql2 does not notice that the tunnel is gone, and a query would hang.
  const lost = lossOf(tunnel);
  const close = (): void => void tunnel.destroy();
  lost.catch(close);
  const exchanges = exchangesUntil(lost);

  const connection = createConnection({ ...optionsFor(target, tls), stream: tunnel });
  if (tls?.rejectUnauthorized && tls.servername === undefined)
    checkCertificate(connection, (socket) => wrongPodError(tunnel, socket.getPeerCertificate()));
  // Each call is told of a failure by itself, and an unheard error would end the process.
  connection.on("error", close);

  function call(send: (done: (error: Error | null, result?: unknown) => void) => void): Promise<unknown> {
    const reply = new Promise((resolve, reject) => {
      send((error, result) => (error ? reject(translate(error)) : resolve(result)));
    });
    return exchanges.reply(reply);
  }

  async function query(sql: string, parameters: SqlParameter[] = []): Promise<unknown[]> {
    const result = await call((done) => connection.query(sql, parameters, done));
    return Array.isArray(result) ? (result as unknown[]) : [];
  }

  async function start(sql: string, parameters: SqlParameter[], waitMs: number): Promise<"done" | "running"> {
    try {
      await within(waitMs, query(sql, parameters));
      return "done";
    } catch (error) {
      if (error instanceof TimedOut) return "running";
      throw error;
    }
  }

  const poll = async (): Promise<string> => (await target.poll?.({ query })) ?? "";

  /** It also resets the session's variables, and reads the user's grants again. */
  async function pollAsNewClient(): Promise<string> {
    await call((done) => connection.changeUser({}, done));
    return poll();
  }

  await call((done) => connection.connect(done));
  return {
    client: { query, start, close },
    isBusy: exchanges.isBusy,
    poll,
    ...(target.changesUser && { pollAsNewClient }),
  };
}

/** mysql2's types leave these out. */
interface Internals {
  /** The tunnel, until TLS has started. */
  stream: TLSSocket;
  startTLS(done: (error?: Error) => void): void;
}

/** mysql2 takes no `checkServerIdentity`. This runs between its handshake and its login. */
function checkCertificate(connection: object, check: (socket: TLSSocket) => Error | undefined): void {
  const upgradable = connection as Internals;
  const start = upgradable.startTLS.bind(upgradable);
  upgradable.startTLS = (done) => start((error) => done(error ?? check(upgradable.stream)));
}

function optionsFor({ credentials, multipleStatements }: SqlTarget, tls?: TlsOptions): ConnectionOptions {
  return {
    user: credentials?.username ?? "root",
    password: credentials?.password,
    multipleStatements,
    // The caller sets the deadline.
    connectTimeout: 0,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    // A server must not be able to ask for a file of ours.
    flags: ["-LOCAL_FILES"],
    // Without TLS, a restarted server takes a password only under its RSA key. Kubernetes has
    // already shown which pod this is, so the key can be asked for.
    allowPublicKeyRetrieval: true,
    ...(tls && { host: tls.servername, ssl: sslOptions(tls) }),
  };
}

function sslOptions({ ca, cert, key, rejectUnauthorized, servername }: TlsOptions): SslOptions {
  return { ca, cert, key, rejectUnauthorized, verifyIdentity: servername !== undefined } as SslOptions;
}

function translate(error: Error): Error {
  const refusal = refusalSchema.safeParse(error).data;
  if (!refusal) return error;
  const { errno, message } = refusal;
  const text = `error ${errno}: ${message}`;
  if (errno === wrongPassword) return new WrongPassword(text);
  if (errno === tooManyConnections) return new ServerFull(text);
  return denials.has(errno) ? new AccessDenied(text) : new SqlError(errno, message);
}
