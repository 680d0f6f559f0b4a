import { createServer } from "node:http";
import { expect } from "vitest";
import { ConnectionRefused } from "../../../shared/base/errors.ts";
import { pods, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { socketPair } from "../../models/cassandra.ts";
import { siteModel } from "../../models/site.ts";
import { type Cluster, type Fixture, password, storePassword } from "../fixture.ts";
import { port, toy } from "./engine.ts";

/** Three Toy servers in memory. toy-1 is the captain. */
export async function toyCluster(say = (reply: object) => reply) {
  const labels = { app: "toy" };
  const site = siteModel({ mode: "heal" });
  site.edit({ toy: { servers: { selector: { matchLabels: labels }, credentials: storePassword(site) } } });
  const servers = new Map([0, 1, 2].map((n) => [`toy-${n}`, { captain: n === 1 }]));
  const appointed: string[] = [];

  const spec = { containers: [{ name: "toy", ports: [{ containerPort: port }] }] };
  const status = {
    phase: "Running",
    podIP: "10.0.0.1",
    containerStatuses: [{ name: "toy", state: { running: {} } }],
  };
  site.kubernetes.put(statefulSets, {
    metadata: { name: "toy" },
    spec: { replicas: 3, template: { metadata: { labels }, spec } },
  });
  const ownerReferences = [{ kind: "StatefulSet", name: "toy", uid: "toy" }];
  for (const name of servers.keys())
    site.kubernetes.put(pods, { metadata: { name, labels, ownerReferences }, spec, status });

  site.kubernetes.dial = (pod) => {
    const state = servers.get(pod);
    if (!state) throw new ConnectionRefused(`port ${port} refuses connections`);
    const [client, server] = socketPair();
    createServer(({ method, headers }, response) => {
      if (headers["x-password"] !== password) return void response.writeHead(401).end("wrong password");
      if (method === "POST") {
        appointed.push(pod);
        state.captain = true;
      }
      response.end(JSON.stringify(say(state)));
    }).emit("connection", server);
    return client.on("error", () => undefined);
  };
  await site.pass();

  return {
    site,
    servers,
    commands: () => appointed,
    expectWhole: () => expect([...servers.values()].filter(({ captain }) => captain)).toHaveLength(1),
  } satisfies Cluster & { servers: unknown };
}

export const fixture: Fixture<Awaited<ReturnType<typeof toyCluster>>> = {
  healthy: () => toyCluster(),
  faults: { "the captain restarts": ({ servers }) => servers.set("toy-1", { captain: false }) },
  lastingFaults: { NoCaptain: ({ servers }) => servers.delete("toy-1") },
  specFor: (servers) => ({ servers }),
  protocols: ["http"],
  withReplies: async (say) => ({ site: (await toyCluster(say)).site, engine: toy, heard: '"captain":true' }),
};
