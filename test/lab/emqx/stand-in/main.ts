// Stands in for an EMQX core in a pod. It takes EMQX's own settings, finds its peers through the headless
// Service, and keeps a membership in which a node that has gone stays listed as stopped. It speaks no MQTT.
import { resolve4 } from "node:dns/promises";
import { readFileSync } from "node:fs";
import { createServer, get, type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { answer, type Broker } from "./api.ts";

interface Greeting {
  node: string;
  members: [string, string][];
}

const peerPort = 4370;
const {
  EMQX_NODE__NAME: self = "",
  EMQX_CLUSTER__DNS__NAME: service = "",
  POD_IP: ownAddress = "",
} = process.env;

/** Each member's last known address. */
const members = new Map([[self, ownAddress]]);
let thrownOut = false;

async function call(
  address: string,
  verb: "join" | "ping" | "forget",
  node: string,
): Promise<Greeting | undefined> {
  const url = `http://${address}:${peerPort}/${verb}?node=${node}&address=${ownAddress}`;
  try {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      get(url, { agent: false, signal: AbortSignal.timeout(1500) }, resolve).on("error", reject);
    });
    return (await json(reply)) as Greeting;
  } catch {
    return undefined;
  }
}

/** Kept up in the background, as Erlang's links are, so that the API never waits for a dead peer. */
const running = new Set([self]);

async function discover(): Promise<void> {
  const addresses = await resolve4(`${service}.`).catch(() => []);
  const peers = [...members].filter(([node]) => node !== self && running.has(node));
  const strangers = addresses.filter(
    (address) => address !== ownAddress && !peers.some(([, known]) => known === address),
  );
  await Promise.all([
    ...strangers.map(async (address) => {
      const peer = await call(address, "join", self);
      if (!peer) return;
      for (const [node, known] of peer.members) if (!members.has(node)) members.set(node, known);
      members.set(peer.node, address);
      running.add(peer.node);
    }),
    ...peers.map(async ([node, address]) => {
      if ((await call(address, "ping", self))?.node !== node) running.delete(node);
    }),
  ]);
}

function forget(node: string): void {
  thrownOut ||= node === self;
  for (const member of members.keys())
    if (member !== self && (thrownOut || member === node)) members.delete(member);
}

const broker: Broker = {
  self,
  apiKeys: readFileSync(process.env["EMQX_API_KEY__BOOTSTRAP_FILE"] ?? "", "utf8"),
  members: () => Promise.resolve([...members.keys()].map((node) => ({ node, running: running.has(node) }))),
  async forceLeave(node) {
    const reachable = [...members].filter(([member]) => running.has(member));
    await Promise.all(reachable.map(([, address]) => call(address, "forget", node)));
  },
};

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://peer");
  const node = searchParams.get("node") ?? "";
  if (thrownOut) return void response.destroy();
  if (pathname === "/forget") forget(node);
  if (pathname === "/join") {
    members.set(node, searchParams.get("address") ?? "");
    running.add(node);
  }
  response.end(JSON.stringify({ node: self, members: [...members] } satisfies Greeting));
}).listen(peerPort);

createServer(({ method, url = "", headers }, response) => {
  void answer(broker, { method, path: url, authorization: headers.authorization }).then(({ status, body }) =>
    response.writeHead(status, { "content-type": "application/json" }).end(body),
  );
}).listen(18_083);

process.once("SIGTERM", () => process.exit());

for (;;) {
  if (!thrownOut) await discover();
  await setTimeout(500);
}
