import { Duplex } from "node:stream";
import { onTestFinished, vi } from "vitest";
import { connectionPool } from "../../../../../shared/adapters/local/connections/pool.ts";
import { silent } from "../../../../../shared/base/log.ts";
import type { Context } from "../../../../../shared/engine-kit/concern.ts";
import { probe } from "../../../../../shared/engine-kit/probe.ts";
import { readPods } from "../../../../../shared/engine-kit/read-group.ts";
import type { RedisClient } from "../../../../../shared/engine-kit/redis/client.ts";
import { connect } from "../../../../../shared/engine-kit/redis/driver.ts";
import { pods, secrets } from "../../../../../shared/kubernetes/resources.ts";
import { keyOf } from "../../../../../shared/model/event.ts";
import { openAccess } from "../../../../../shared/reconcile/context.ts";
import { kubernetesModel } from "../../../../models/kubernetes.ts";

/** Enough of a Redis for the real driver, in memory. */
function redisServer(name: string) {
  const server = {
    password: "first" as string | undefined,
    info: { role: "master", connected_clients: 1, maxclients: 100 } as Record<string, unknown>,
    ping: "+PONG",
    frozen: false,
    dials: 0,
    received: [] as string[],
    sockets: new Set<Duplex>(),
    /** Replies that it has not sent, because it is frozen. */
    held: [] as (() => void)[],
    thaw() {
      server.frozen = false;
      for (const send of server.held.splice(0)) send();
    },
    dial() {
      const isFull = Number(server.info["connected_clients"]) >= Number(server.info["maxclients"]);
      const socket = new Duplex({
        read() {},
        write(chunk: Buffer, _encoding, done) {
          const commands = chunk
            .toString()
            .split(/^\*\d+\r\n/m)
            .slice(1);
          const words = commands.map((command) => command.split("\r\n").filter((_, line) => line % 2 === 1));
          const replies = isFull ? ["-ERR max number of clients reached"] : words.map(reply);
          const send = () => void socket.push(replies.map((line) => `${line}\r\n`).join(""));
          if (server.frozen) server.held.push(send);
          else queueMicrotask(send);
          done();
        },
      });
      server.dials += 1;
      server.sockets.add(socket.on("close", () => server.sockets.delete(socket)));
      return Object.assign(socket, { setNoDelay() {}, setKeepAlive() {}, setTimeout() {} });
    },
  };
  const bulk = (text: string) => `$${text.length}\r\n${text}`;
  function reply([command = "", ...args]: string[]) {
    server.received.push(command);
    if (command === "AUTH")
      return (server.password ?? args.at(-1)) === args.at(-1) ? "+OK" : "-WRONGPASS invalid";
    if (command === "PING") return server.ping;
    if (command === "INFO")
      return bulk(
        Object.entries(server.info)
          .map((field) => `${field.join(":")}\r\n`)
          .join(""),
      );
    return bulk(command === "ECHO" ? args[0]! : name);
  }
  return server;
}

/** A pool, and clusters of one pod each, on a clock that the test moves. */
export function poolRig(most = 10) {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
  });
  const kubernetes = kubernetesModel();
  const servers = new Map<string, ReturnType<typeof redisServer>>();
  const alarms: string[] = [];
  const warnings: string[] = [];
  const passwordsRead = new Map();
  const lease = { held: true };
  let started = 0;
  kubernetes.dial = (pod) => servers.get(pod)!.dial();
  const pool = connectionPool({
    most,
    clientFor: () => (lease.held ? kubernetes : undefined),
    log: { ...silent, warn: (message) => void warnings.push(message) },
    queue: {
      async send(events) {
        alarms.push(...events.map((event) => `${keyOf(event).name} ${event.data?.reason}`));
        return [];
      },
    },
  });
  onTestFinished(() => {
    pool.close();
    vi.useRealTimers();
  });

  const setSecret = (password: string) =>
    kubernetes.put(secrets, { metadata: { name: "login" }, data: { password: btoa(password) } });
  setSecret("first");

  /** A new process under the pod's name. Any old one runs on. */
  function start(name: string, container = `container-${(started += 1)}`) {
    const containerStatuses = [{ name: "redis", containerID: container, state: { running: {} } }];
    kubernetes.put(pods, {
      metadata: { name, labels: { name } },
      status: { podIP: "10.0.0.1", containerStatuses },
    });
    servers.set(name, redisServer(`process ${(started += 1)}`));
    return servers.get(name)!;
  }

  /** Moves the clock in small steps until the work is done. */
  async function finish<Result>(work: Promise<Result>) {
    let done = false;
    void work.finally(() => (done = true)).catch(() => {});
    for (;;) {
      await new Promise(setImmediate);
      if (done) return work;
      await vi.advanceTimersByTimeAsync(50);
    }
  }

  /** Reads the pod and asks its server, as an engine does. */
  async function pass({ name = "db", reason = "Resync", hasLogin = true, ask = whoAreYou } = {}) {
    const triggers = [{ id: "1", type: "dev.reknit.cluster.changed", reason }];
    const loan = pool.lend({ key: { site: "test", namespace: "shop", name }, triggers });
    const access = openAccess(kubernetes, { namespace: "shop", name, uid: name }, passwordsRead, loan);
    const context: Context = { ...access, spec: {}, memory: {} };
    const target = {
      pod: name,
      port: 6379,
      ...(hasLogin && { credentials: { secret: "login", passwordKey: "password" } }),
    };
    try {
      await readPods(context, { matchLabels: { name } });
      const answer = await finish(probe(context, async () => ask(await connect(context, target))));
      return { said: answer.kind === "answered" ? answer.value : answer.cause, access };
    } finally {
      access.close();
      await new Promise(setImmediate);
    }
  }

  async function wait(seconds: number) {
    for (let step = 0; step < 4 * seconds; step += 1) {
      await vi.advanceTimersByTimeAsync(250);
      await new Promise(setImmediate);
    }
  }

  /** Time that the test itself takes counts as Reknit's own, and lengthens a timeout. So this has no fixed wait. */
  async function nextAlarm() {
    for (let second = 0; second < 30 && alarms.length === 0; second += 1) await wait(1);
    return alarms.shift();
  }

  return { kubernetes, pool, lease, alarms, warnings, setSecret, start, pass, wait, nextAlarm };
}

async function whoAreYou(client: RedisClient): Promise<unknown> {
  const [reply] = await client.send([["WHO"]]);
  return "value" in reply! ? reply.value : reply!.error;
}
