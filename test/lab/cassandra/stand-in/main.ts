import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { serveCql } from "./cql.ts";
import { gossip, gossipPort, type Rumour } from "./gossip.ts";

// Stands in for a Cassandra node, and takes the official image's variables.

const environment = z
  .object({
    CASSANDRA_BROADCAST_ADDRESS: z.string(),
    CASSANDRA_SEEDS: z.string(),
    CASSANDRA_RACK: z.string().default("rack1"),
    CASSANDRA_CLUSTER_NAME: z.string().default("Test Cluster"),
  })
  .parse(process.env);

const node = gossip("/var/lib/cassandra/ring.json", environment.CASSANDRA_SEEDS.split(","), {
  address: environment.CASSANDRA_BROADCAST_ADDRESS,
  rack: environment.CASSANDRA_RACK,
});

const cql = createServer((socket) =>
  serveCql(socket, {
    state: () => ({
      clusterName: environment.CASSANDRA_CLUSTER_NAME,
      bootstrapped: "COMPLETED",
      self: node.self,
      peers: node.peers(),
    }),
  }),
);

/** The two nodetool commands that the lab tests use, as paths. */
const commands: Record<string, () => void> = {
  "/disablebinary": () => cql.close(),
  "/enablebinary": () => cql.listen(9042),
};

createHttpServer((request, response) => {
  const command = commands[request.url ?? ""];
  command?.();
  if (command) return void response.end();
  json(request).then(
    (heard) => response.end(JSON.stringify(node.exchange(heard as Rumour[]))),
    () => response.destroy(),
  );
}).listen(gossipPort);

process.on("SIGTERM", () => process.exit());

// Like the server, it opens the CQL port only once it has joined.
while (!(await node.round())) await sleep(300);
cql.listen(9042);
for (;;) {
  await sleep(1000);
  await node.round();
}
