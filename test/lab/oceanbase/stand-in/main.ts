// A pod that stands in for an OceanBase server and its cable agent.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { createCable } from "./cable.ts";
import { createObserver } from "./observer.ts";
import { type Ledger, logIn } from "./statements.ts";
import { serveMysql } from "./wire.ts";
import { diskSchema, peerSchema, scaledDelays, type World } from "./world.ts";

const diskFile = "/data/disk.json";
/** On a busy machine, a shorter lease would lapse for a live peer. */
const leastLeaseMs = 3000;

const env = z
  .object({ POD_IP: z.ipv4(), DELAY_SCALE: z.coerce.number().positive().default(1) })
  .parse(process.env);
const delays = scaledDelays(env.DELAY_SCALE);

async function callPeer(ip: string, path: string, body?: object): Promise<unknown> {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(20_000) };
  return (await fetch(`http://${ip}:2882${path}`, request)).json();
}

const world: World = {
  ip: env.POD_IP,
  delays: { ...delays, lease: Math.max(delays.lease, leastLeaseMs) },
  now: Date.now,
  sleep,
  read: () =>
    existsSync(diskFile) ? diskSchema.parse(JSON.parse(readFileSync(diskFile, "utf8"))) : undefined,
  write: (disk) => writeFileSync(diskFile, JSON.stringify(disk)),
  peek: (ip) =>
    callPeer(ip, "/peek").then(
      (peer) => peerSchema.safeParse(peer).data,
      () => undefined,
    ),
  store: async (ip, disk) => {
    await callPeer(ip, "/store", disk);
  },
};
const ledger: Ledger = [];
const observer = createObserver(world);
const cable = createCable(world, observer, ledger);

type Handler = (method: string, path: string, body: unknown) => [status: number, reply: unknown];

function serveJson(port: number, handle: Handler): void {
  createHttpServer((request, response) => {
    text(request)
      .then((body) => handle(request.method ?? "", request.url ?? "", body ? JSON.parse(body) : undefined))
      .then(([status, reply]) => response.writeHead(status).end(JSON.stringify(reply ?? null)))
      .catch(() => response.writeHead(400).end());
  }).listen(port);
}

serveJson(19_001, (method, path, body) => {
  const reply = cable(method, path, body);
  return [reply.code, reply];
});

// In place of OceanBase's own RPC: what stand-ins ask each other, and what a test asks of them.
const calls: Record<string, (body: unknown) => unknown> = {
  "/peek": () => observer.describe(),
  "/store": (body) => world.write(diskSchema.parse(body)),
  "/ledger": () => ledger,
  "/hold": () => observer.hold(true),
  "/release": () => observer.hold(false),
  "/crash": () => void setTimeout(() => process.exit(1), 200),
};
serveJson(2882, (_method, path, body) => (calls[path] ? [200, calls[path](body)] : [404, null]));

const sql = createServer((socket) => {
  socket.on("error", () => undefined);
  serveMysql(socket, (login) => logIn(world, observer, ledger, login)).catch(() => socket.destroy());
});

setInterval(() => {
  if (observer.listens() && !sql.listening) sql.listen(2881);
  if (!observer.listens() && sql.listening) sql.close();
}, 100);
setInterval(() => void observer.beat(), 500);
process.on("SIGTERM", () => process.exit(0));
