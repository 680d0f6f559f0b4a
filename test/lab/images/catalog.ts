import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import { labSource } from "../paths.ts";
import { debianRoot } from "../tools.ts";
import { type Image, type Layer, programFiles } from "./image.ts";
import { chosenServer, imageName, installServer, type Server } from "./servers.ts";

export const pauseImage: Image = {
  name: "pause",
  official: "registry.k8s.io/pause:3.10",
  config: { Cmd: ["/pause", "-P"] },
  layers: async () => [{ files: { "/pause": join(await debianRoot(), "usr/bin/catatonit") } }],
};

export function redisImageOf(server: Server): Image {
  return {
    name: imageName(server),
    official: server.official,
    config: { Cmd: ["redis-server"], WorkingDir: "/data" },
    async layers() {
      const files = await programFiles(await installServer(server), ["bin/redis-server", "bin/redis-cli"]);
      return [await busybox(), { files, links: { "/usr/local/bin/redis-sentinel": "redis-server" } }];
    },
  };
}

export const redisImage: Image = redisImageOf(chosenServer("redis"));

export const mysqlServer: Server = chosenServer("mysql");
export const mysqlImage: Image = {
  name: imageName(mysqlServer),
  official: mysqlServer.official,
  config: { Cmd: ["mysqld"] },
  async layers() {
    const prefix = await installServer(mysqlServer);
    const plugins = ["group_replication", "mysql_clone", "component_reference_cache"].map(
      (name) => `lib/plugin/${name}.so`,
    );
    const programs = await programFiles(prefix, ["bin/mysqld", "bin/mysql", ...plugins]);
    const messages = "share/mysql/english/errmsg.sys";
    return [await busybox(), { files: { ...programs, [`/usr/local/${messages}`]: join(prefix, messages) } }];
  },
};

const mongodbServer = chosenServer("mongodb");
export const mongodbImage: Image = {
  name: imageName(mongodbServer),
  official: mongodbServer.official,
  config: { Cmd: ["mongod"] },
  async layers() {
    return [
      await busybox(),
      { files: await programFiles(await installServer(mongodbServer), ["bin/mongod"]) },
    ];
  },
};

export const nodeImage: Image = {
  name: "node",
  official: "node:24",
  config: { Cmd: ["node"] },
  async layers() {
    const prefix = dirname(dirname(process.execPath));
    return [await busybox(), { files: await programFiles(prefix, [`bin/${basename(process.execPath)}`]) }];
  },
};

/** A shell and its commands, and the users that the official images have. */
async function busybox(): Promise<Layer> {
  const program = join(await debianRoot(), "bin/busybox");
  const { stdout: commands } = await execa(program, ["--list"], { lines: true });
  const links = commands
    .filter((name) => name !== "busybox")
    .map((name) => [`/bin/${name}`, "busybox"] as const);
  return {
    files: { "/bin/busybox": program, "/etc": labSource("images/etc") },
    links: { ...Object.fromEntries(links), "/usr/bin/env": "/bin/busybox" },
    scratch: ["/tmp", "/data"],
  };
}
