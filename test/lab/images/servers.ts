import { condaPrefix } from "../tools.ts";

/** One pinned build of a database server. */
export interface Server {
  name: string;
  /** The tests of a family run on any of its servers. */
  family: "redis" | "mysql" | "mongodb";
  version: string;
  /** What a cluster other than the lab pulls in its place. */
  official: string;
  /** From conda-forge. */
  packages: string[];
}

const usual = { redis: "redis-8", mysql: "mysql-8.4", mongodb: "mongodb-8.0" };

const servers: Server[] = [
  redis("redis-8", "redis", "8.8.0", "h9a70dda_0"),
  redis("redis-7", "redis", "7.2.8", "h7b32b05_0"),
  redis("redis-6", "redis", "6.2.5", "h9b69904_0"),
  redis("valkey", "valkey", "9.1.0", "h519b1b1_0"),
  mysql("mysql-8.4", "8.4.2", "hcd6732d_0"),
  mysql("mysql-8.0", "8.0.33", "he45e2b4_6"),
  mysql("mysql-9", "9.6.0", "h53455eb_0"),
  mongodb("mongodb-8.0", "8.0.23", "h8ca7601_0"),
  mongodb("mongodb-7", "7.0.34", "he2e579a_0"),
  mongodb("mongodb-8.3", "8.3.7", "hc064ac0_0"),
];

export const serverNames: string[] = servers.map(({ name }) => name);

export function serverNamed(name: string): Server {
  const server = servers.find((candidate) => candidate.name === name);
  if (!server) throw new Error(`The lab has no server ${name}. It has ${serverNames.join(", ")}.`);
  return server;
}

/** The server that `npm run test:lab -- --server` named, if it is of this family, and otherwise the usual one. */
export function chosenServer(family: Server["family"]): Server {
  const chosen = serverNamed(process.env["REKNIT_TEST_SERVER"] ?? usual[family]);
  return chosen.family === family ? chosen : serverNamed(usual[family]);
}

/** `localhost/redis:lab` stays the usual Redis, whatever else the tests have run. */
export function imageName({ name, family }: Server): string {
  return name === usual[family] ? family : name;
}

export function isOlderThan({ version }: Server, other: string): boolean {
  return version.localeCompare(other, "en", { numeric: true }) < 0;
}

/** Gives the folder whose bin/ holds its programs. */
export function installServer({ name, packages }: Server): Promise<string> {
  return condaPrefix(name, packages);
}

function redis(name: string, brand: "redis" | "valkey", version: string, build: string): Server {
  const official = `${brand === "valkey" ? "valkey/valkey" : "redis"}:${version}`;
  return { name, family: "redis", version, official, packages: [`${brand}-server=${version}=${build}`] };
}

function mysql(name: string, version: string, build: string): Server {
  const packages = [`mysql-server=${version}=${build}`, `mysql-client=${version}`];
  return { name, family: "mysql", version, official: `mysql:${version}`, packages };
}

function mongodb(name: string, version: string, build: string): Server {
  const packages = [`mongodb=${version}=${build}`];
  return { name, family: "mongodb", version, official: `mongo:${version}`, packages };
}
