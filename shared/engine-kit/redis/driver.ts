import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { AbstractConnector, Redis } from "ioredis";
import { AccessDenied, ServerFull, WrongPassword } from "../../base/errors.ts";
import type { Context, Credentials } from "../concern.ts";
import { exchangesUntil, lossOf } from "../connection-loss.ts";
import { type Endpoint, type Reusable, reuseOrOpen } from "../reusable.ts";
import { overTls } from "../tls.ts";
import type { RedisClient, RedisTarget, Reply } from "./client.ts";
import { serverPoll, signsIn } from "./signs.ts";

export function connect(context: Context, target: RedisTarget): Promise<RedisClient> {
  const { pod, port, pollWith = serverPoll } = target;
  return context.logIn(target, target.credentials, async (credentials) => {
    const tls = target.tls && (await context.tls(target.tls));
    return reuseOrOpen(context, { pod, port, tls, session: credentials }, (tunnel) =>
      open(tunnel, { tls, credentials, pollWith }),
    );
  });
}

interface Options extends Pick<Endpoint, "tls"> {
  credentials?: Credentials;
  pollWith: string[][];
}

async function open(tunnel: Duplex, { tls, credentials, pollWith }: Options): Promise<Reusable<RedisClient>> {
  const socket = tls ? overTls(tunnel, tls) : (tunnel as Socket);
  const lost = lossOf(tunnel, socket);
  lost.catch(() => void tunnel.destroy());
  const exchanges = exchangesUntil(lost);

  const redis = clientOn(socket);
  async function send(commands: string[][], { binary = false } = {}): Promise<Reply[]> {
    const calls = commands.map(([name = "", ...words]) =>
      binary
        ? ["callBuffer", name, ...words.map((word) => Buffer.from(word, "latin1"))]
        : ["call", name, ...words],
    );
    const results = await exchanges.reply(redis.pipeline(calls).exec());
    return (results ?? []).map(([error, value]) => {
      if (error && error.name !== "ReplyError") throw error;
      // Redis quotes an unknown command's arguments cut short, where redaction would miss a password.
      return error
        ? { error: error.message.replace(/, with args beginning with:.*/s, "") }
        : { value: binary ? asCharacters(value) : value };
    });
  }

  async function poll(): Promise<string> {
    const { text, isCrowded } = signsIn(await send(pollWith));
    if (isCrowded) throw new ServerFull("it has few connections to spare");
    return text;
  }

  async function pollAsNewClient(): Promise<string> {
    // A user who has no password takes any, so this also shows that none has been set since.
    const { username = "default", password = "" } = credentials ?? {};
    const [login, ...replies] = await send([["AUTH", username, password], ...pollWith]);
    const { text, isCrowded = true } = signsIn(replies);
    if (!login || "error" in login || isCrowded) throw new Error("a new client may be turned away");
    return text;
  }

  await exchanges.reply(redis.connect());
  await logIn({ send }, credentials);
  return { client: { send }, isBusy: exchanges.isBusy, poll, pollAsNewClient };
}

function asCharacters(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asCharacters);
  return Buffer.isBuffer(value) ? value.toString("latin1") : value;
}

function clientOn(socket: Socket): Redis {
  class Connector extends AbstractConnector {
    constructor() {
      super(0);
    }

    connect(): Promise<Socket> {
      this.connecting = true;
      this.stream = socket;
      return Promise.resolve(socket);
    }
  }
  const redis = new Redis({
    Connector,
    protocol: 2,
    lazyConnect: true,
    // A second connection could reach another process.
    retryStrategy: null,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    disableClientInfo: true,
    connectTimeout: 0,
  });
  return redis.on("error", () => undefined);
}

/** Always one exchange, because a port-forward shows that it was refused only after it has opened. */
async function logIn(client: RedisClient, credentials?: Credentials): Promise<void> {
  const { username, password } = credentials ?? {};
  const user = username === undefined ? [] : [username];
  const [reply] = await client.send([password === undefined ? ["PING"] : ["AUTH", ...user, password]]);
  if (!reply || !("error" in reply)) return;
  const { error } = reply;
  if (error.startsWith("ERR max number of clients")) throw new ServerFull(error);
  if (!credentials || /without any password configured|no password is set/.test(error)) return;
  throw /^(WRONGPASS|ERR invalid password)/.test(error) ? new WrongPassword(error) : new AccessDenied(error);
}
