// The parts of the mongodb package that driver.ts uses and that its own types leave out.

declare module "mongodb/lib/cmap/connect.js" {
  import type { Duplex } from "node:stream";
  import type { Document, MongoDBNamespace } from "mongodb";

  export interface Connection {
    hello: { arbiterOnly?: boolean };
    command(namespace: MongoDBNamespace, command: Document, options: object): Promise<Document>;
  }

  export function makeConnection(options: object, socket: Duplex): Connection;
  export function performInitialHandshake(connection: Connection, options: object): Promise<void>;
}

declare module "mongodb/lib/mongo_client_auth_providers.js" {
  export class MongoClientAuthProviders {
    getOrCreateProvider(mechanism: string): unknown;
  }
}

declare module "mongodb/lib/utils.js" {
  import type { MongoDBNamespace } from "mongodb";

  export function ns(name: string): MongoDBNamespace;
}
