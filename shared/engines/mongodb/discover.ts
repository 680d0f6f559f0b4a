import * as z from "zod";
import {
  app,
  passwordIn,
  secretBehind,
  selectorBy,
  serverIn,
  serversIn,
  unusualPort,
  variable,
} from "../../engine-kit/discovery/clues.ts";
import type { Layout } from "../../engine-kit/discovery/layout.ts";
import { plainStatefulSets } from "../../engine-kit/discovery/plain.ts";
import type { Resource } from "../../kubernetes/resources.ts";
import { isBitnami, isPercona } from "./makers.ts";
import { defaultPort, type mongodbSpecSchema } from "./spec.ts";

type MongodbLayout = Layout<z.input<typeof mongodbSpecSchema>>;

const sharded = { unsupported: "it is a sharded cluster, and Reknit looks after replica sets only." };
const shardedParts = new Set(["mongos", "cfg", "configsvr", "shardsvr"]);
const operatorConfigures =
  "The operator owns the set's configuration, so Reknit reports its faults and leaves it alone.";

const bitnamiSharded: MongodbLayout = {
  name: "Bitnami mongodb-sharded chart",
  clusterOf: ({ labels }) => (labels[app.name] === "mongodb-sharded" ? labels[app.instance] : undefined),
  describe: () => sharded,
};

const bitnami: MongodbLayout = {
  name: "Bitnami mongodb chart",
  clusterOf: ({ labels }) =>
    isBitnami(labels) && ["mongodb", "arbiter", "hidden"].includes(labels[app.component] ?? "")
      ? labels[app.instance]
      : undefined,
  async describe({ pods, credentials, note }) {
    const server = serverIn(pods, "mongodb");
    if (!variable(server, "MONGODB_REPLICA_SET_NAME"))
      return { unsupported: "it is a single server, and not a replica set." };
    const root = passwordIn(
      secretBehind(server, "MONGODB_ROOT_PASSWORD"),
      variable(server, "MONGODB_ROOT_USER") ?? "root",
    );
    if (variable(server, "MONGODB_EXTRA_FLAGS")?.includes("--tlsMode=requireTLS"))
      note(
        "The servers require TLS. Add members.tls, with a Secret that holds their CA and a client certificate.",
      );
    const selector = selectorBy(pods[0], app.name, app.instance);
    const port = unusualPort(server, defaultPort, "mongodb");
    return { engine: { members: { selector, port, credentials: await credentials(root) } } };
  },
};

const percona: MongodbLayout = {
  name: "Percona Operator for MongoDB",
  clusterOf: ({ labels, statefulSet }) =>
    isPercona(labels) && statefulSet ? labels[app.instance] : undefined,
  async describe({ name, pods, credentials, note }) {
    if (pods.some(({ labels }) => shardedParts.has(labels[app.component] ?? ""))) return sharded;
    note(operatorConfigures);
    const login = {
      secret: `internal-${name}-users`,
      usernameKey: "MONGODB_CLUSTER_ADMIN_USER",
      passwordKey: "MONGODB_CLUSTER_ADMIN_PASSWORD",
    };
    const ssl = pods[0].volumes.find((volume) => volume.name === "ssl")?.secret?.secretName;
    if (ssl) note(`If the operator's tls.mode is disabled, remove members.tls.`);
    const members = {
      selector: selectorBy(pods[0], app.name, app.instance, "app.kubernetes.io/replset"),
      port: unusualPort(serverIn(pods, "mongod"), defaultPort, "mongodb"),
      credentials: await credentials(login),
      tls: ssl ? { secret: ssl } : undefined,
    };
    return { engine: { members } };
  },
};

const communitySchema = z.object({
  spec: z.object({
    security: z.object({ tls: z.object({ enabled: z.boolean().optional() }).optional() }).optional(),
    users: z
      .array(
        z.object({
          name: z.string(),
          db: z.string().default("admin"),
          passwordSecretRef: z.object({ name: z.string(), key: z.string().optional() }).optional(),
          roles: z.array(z.object({ name: z.string() })).default([]),
        }),
      )
      .nullish(),
  }),
});

const communities: Resource<z.infer<typeof communitySchema>> = {
  apiVersion: "mongodbcommunity.mongodb.com/v1",
  kind: "MongoDBCommunity",
  plural: "mongodbcommunity",
  schema: communitySchema,
};

const community: MongodbLayout = {
  name: "MongoDB Community Operator",
  clusterOf: (pod) =>
    pod.labels["app"] &&
    ["mongod", "mongodb-agent"].every((name) => serversIn([pod]).some((each) => each.name === name))
      ? pod.statefulSet?.replace(/-arb$/, "")
      : undefined,
  async describe({ name, pods, credentials, read, note }) {
    note(operatorConfigures);
    const { security, users } = (await read(communities, name))?.spec ?? {};
    if (security?.tls?.enabled)
      note("The servers use TLS. Add members.tls, with a Secret that holds their CA.");
    const admins = (users ?? [])
      .filter(
        ({ db, roles }) =>
          db === "admin" && roles.some((role) => ["clusterAdmin", "root"].includes(role.name)),
      )
      .map(
        ({ name: user, passwordSecretRef: ref }) =>
          ref && passwordIn({ secret: ref.name, key: ref.key ?? "password" }, user),
      );
    const agent = passwordIn({ secret: `${name}-agent-password`, key: "password" }, "mms-automation");
    return {
      engine: {
        members: { selector: selectorBy(pods[0], "app"), credentials: await credentials(...admins, agent) },
      },
    };
  },
};

const plain: MongodbLayout = plainStatefulSets(
  [defaultPort],
  async ({ selector, server }, { credentials, note }) => {
    note("Check that it is a replica set, and not a single server or a part of a sharded cluster.");
    const password = secretBehind(server, "MONGO_INITDB_ROOT_PASSWORD");
    const user = secretBehind(server, "MONGO_INITDB_ROOT_USERNAME");
    const login = passwordIn(password, variable(server, "MONGO_INITDB_ROOT_USERNAME"));
    const root = login && user?.secret === login.secret ? { ...login, usernameKey: user.key } : login;
    return { members: { selector, credentials: await credentials(root) } };
  },
);

export const layouts = [bitnamiSharded, bitnami, percona, community, plain];
