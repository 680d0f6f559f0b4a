import type { ClientRequest } from "node:http";
import { Agent, type AgentOptions, type RequestOptions } from "node:https";
import type { Socket } from "node:net";
import { createSecureContext, type SecureContext, type TLSSocket } from "node:tls";

const idleMs = 30_000;
/** Well within the half minute that an API server waits for a connection's first request. */
const spareMs = 10_000;
/** Enough for several clusters' passes. Hundreds of kept connections can close together. */
const mostSpares = 32;
/**
 * Node 20 can put P-384 first, which makes a handshake cost four times as much, resumed or not. Every TLS 1.3
 * server takes P-256. From OpenSSL 3.5 the default is left alone, since it is quick and post-quantum.
 */
const ecdhCurve = /^3\.[0-4]\./.test(process.versions.openssl) ? "P-256:X25519:P-384:P-521" : "auto";

interface Spare {
  socket: Socket;
  /** Connections are alike if the agent gives them the same name: one host, and one client certificate. */
  name: string;
  /** By the wall clock, which also runs while Lambda has a function frozen. */
  until: number;
}

/** Node's types leave this method out. */
type Resumable = TLSSocket & { setSession(session: Buffer): void };

const openedAhead = new WeakSet<Socket>();

/** Whether a request's connection was open before it was made, and so may have died unseen. */
export function cameByKeptConnection({ reusedSocket, socket }: ClientRequest): boolean {
  return reusedSocket || (socket !== null && openedAhead.has(socket));
}

/**
 * Keeps connections to an API server open. A port-forward uses its connection up, and handshakes are
 * the most costly part of a pass. So when one closes, a spare is opened for the next pass of the incident.
 */
export function apiAgent(options: AgentOptions = {}): Agent {
  const agent = new Agent({ keepAlive: true, timeout: idleMs, maxCachedSessions: 0, ...options });
  const handshake = agent.createConnection.bind(agent);
  const spares = new Set<Spare>();
  // Node would parse the certificates again for each connection.
  let parsed: { name: string; secureContext: SecureContext; session?: Buffer } | undefined;

  function open(to: RequestOptions): Socket {
    const name = agent.getName(to);
    if (parsed?.name !== name) parsed = { name, secureContext: createSecureContext({ ...to, ecdhCurve }) };
    const known = parsed;
    const trusting = { ...to, secureContext: known.secureContext };
    const socket = handshake(trusting) as Resumable;
    // A session holds the server's certificate. Node would parse one from its own cache twice.
    if (known.session) socket.setSession(known.session);
    socket.on("session", (session) => (known.session = session));
    socket.once("close", (failed: boolean) => failed && (known.session = undefined));
    // The timer is unreferenced, so a command that has finished exits without opening a spare.
    const replace = (): void => void setTimeout(addSpare, 0, to).unref();
    return socket.once("agentRemove", () => socket.once("close", replace));
  }

  function addSpare(to: RequestOptions): void {
    if (spares.size >= mostSpares) return;
    const socket = open(to).unref();
    const spare = { socket, name: agent.getName(to), until: Date.now() + spareMs };
    spares.add(spare);
    openedAhead.add(socket);
    // A spare that fails is ignored. The next request opens its own connection, and reports the error.
    socket.on("error", () => undefined);
    setTimeout(() => spares.delete(spare) && socket.destroy(), spareMs).unref();
  }

  agent.createConnection = (to) => {
    const wanted = agent.getName(to);
    for (const spare of spares) {
      if (spare.name !== wanted || !spare.socket.writable || Date.now() >= spare.until) continue;
      spares.delete(spare);
      return spare.socket.ref();
    }
    return open(to);
  };
  return agent;
}
