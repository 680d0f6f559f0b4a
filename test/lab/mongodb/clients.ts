import { type Document, MongoClient } from "mongodb";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Layout, password, port } from "./manifests.ts";

export interface Clients {
  /** One that talks only to this pod, and finds it again after a restart. */
  of(pod: string): Promise<MongoClient>;
  ask(pod: string, command: Document): Promise<Document>;
  /** Rejects unless the configuration has just these pods, each with its vote and at work. Gives the primary. */
  primaryOfWhole(pods: string[]): Promise<string>;
  /** Shortens the election timeout and the heartbeat. */
  hasten(primary: string, electionTimeoutMillis: number): Promise<void>;
  close(): Promise<void>;
}

/** The driver as an application uses it, apart from Reknit's own way to the servers. */
export function mongodbClients(
  lab: Sandbox,
  { hasKeyFile = true, certificate }: Omit<Layout, "image">,
): Clients {
  const clients = new Map<string, Promise<MongoClient>>();
  const options = {
    directConnection: true,
    retryWrites: false,
    retryReads: false,
    serverMonitoringMode: "poll" as const,
    serverSelectionTimeoutMS: 15_000,
    connectTimeoutMS: 15_000,
    socketTimeoutMS: 30_000,
    ...(hasKeyFile && { auth: { username: "root", password } }),
    ...(certificate && { tls: true, ...certificate, ca: certificate.cert }),
  };

  async function of(pod: string) {
    if (!clients.has(pod))
      clients.set(
        pod,
        lab.forward(pod, port).then((local) => new MongoClient(`mongodb://127.0.0.1:${local}`, options)),
      );
    // A client whose first connection failed stays closed until this is called again.
    return (await clients.get(pod)!).connect();
  }
  const ask: Clients["ask"] = async (pod, command) => (await of(pod)).db("admin").command(command);

  return {
    of,
    ask,
    async primaryOfWhole(pods) {
      const holders = pods.filter((pod) => !pod.includes("arbiter"));
      const statuses = await Promise.all(holders.map((pod) => ask(pod, { replSetGetStatus: 1 })));
      const leading = statuses.findIndex(({ myState }) => myState === 1);
      if (leading === -1) throw new Error("there is no primary");
      for (const { members, votingMembersCount } of statuses) {
        const view = (members as Document[]).map(({ name, stateStr }) => `${name.split(".")[0]} ${stateStr}`);
        const working = pods.filter((pod) =>
          view.some((line) => new RegExp(`^${pod} (PRIMARY|SECONDARY|ARBITER)`).test(line)),
        );
        if ([view.length, working.length, votingMembersCount].some((count) => count !== pods.length))
          throw new Error(`a member sees ${view.join(", ")}, with ${votingMembersCount} votes`);
      }
      return holders[leading]!;
    },
    async hasten(primary, electionTimeoutMillis) {
      const { config } = await ask(primary, { replSetGetConfig: 1 });
      const settings = { ...config.settings, electionTimeoutMillis, heartbeatIntervalMillis: 500 };
      await ask(primary, { replSetReconfig: { ...config, version: config.version + 1, settings } });
    },
    async close() {
      await Promise.all([...clients.values()].map(async (client) => (await client).close()));
    },
  };
}
