import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import * as z from "zod";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";

export interface PortAccess {
  /** One connection to the pod's port, for a driver that accepts a stream. */
  connect: (pod: string, port: number) => Duplex;
  /**
   * Gives a port on 127.0.0.1 that leads to the pod's port, for any client library. Each connection
   * finds the pod anew, so the port still works after a pod of that name is replaced.
   */
  forward: (pod: string, port: number) => Promise<number>;
  /** Closes every forwarded port and its connections. */
  closePorts: () => Promise<void>;
}

export function portAccess(kubernetes: Kubernetes, namespace: string): PortAccess {
  const servers = new Map<string, Promise<Server>>();
  const clients = new Set<Socket>();
  const connect = (name: string, port: number): Duplex => kubernetes.connect({ namespace, name }, port);

  async function listen(pod: string, port: number): Promise<Server> {
    const server = createServer({ noDelay: true }, (client) => {
      clients.add(client);
      // A failure closes the client's connection, which is how the client learns of it.
      pipeline(client, connect(pod, port), client, () => clients.delete(client));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return server;
  }

  return {
    connect,
    async forward(pod, port) {
      const server = servers.get(`${pod}:${port}`) ?? listen(pod, port);
      servers.set(`${pod}:${port}`, server);
      return z.object({ port: z.number() }).parse((await server).address()).port;
    },
    async closePorts() {
      for (const server of await Promise.all(servers.values())) server.close();
      servers.clear();
      for (const client of clients) client.destroy();
    },
  };
}
