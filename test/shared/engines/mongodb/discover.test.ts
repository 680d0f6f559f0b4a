import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { expect, test } from "vitest";
import { specSchema } from "../../../../shared/engines/all.ts";
import { diagnoseSite } from "../../../../shared/inspect/diagnose/diagnose-site.ts";
import {
  discoverIn,
  dumpOf,
  fromSecret,
  recommended,
  secret,
  selecting,
  set,
  theOne,
} from "../../inspect/discover/builders.ts";

const ports = [{ name: "mongodb", containerPort: 27_017 }];
const release = recommended({ name: "mongodb", instance: "orders" });
const bitnamiLabels = (component: string) => ({
  ...release,
  ...recommended({ component }),
  "helm.sh/chart": "mongodb-17.0.2",
});
const bitnami = [
  set("orders-mongodb", bitnamiLabels("mongodb"), [
    {
      name: "mongodb",
      ports,
      env: [
        { name: "MONGODB_REPLICA_SET_NAME", value: "rs0" },
        fromSecret("MONGODB_ROOT_PASSWORD", "orders-mongodb", "mongodb-root-password"),
      ],
    },
  ]),
  set("orders-mongodb-arbiter", bitnamiLabels("arbiter"), [{ name: "mongodb-arbiter", ports }]),
  secret("orders-mongodb", "mongodb-root-password"),
];

const percona = (component: string) =>
  set(
    `orders-${component}`,
    recommended({ name: "percona-server-mongodb", instance: "orders", replset: "rs0", component }),
    [{ name: "mongod", ports }],
    [{ name: "ssl", secret: { secretName: "orders-ssl" } }],
  );

test("discovers Bitnami's chart, with its arbiter", async () => {
  expect((await theOne(...bitnami))["mongodb"]).toEqual({
    members: {
      ...selecting(release),
      credentials: { secret: "orders-mongodb", passwordKey: "mongodb-root-password", username: "root" },
    },
  });
});

test("discovers Percona's operator, with its login and its certificates", async () => {
  const keys = { usernameKey: "MONGODB_CLUSTER_ADMIN_USER", passwordKey: "MONGODB_CLUSTER_ADMIN_PASSWORD" };

  const found = await theOne(
    percona("mongod"),
    percona("arbiter"),
    secret("internal-orders-users", ...Object.values(keys)),
  );

  expect(found["mongodb"]).toEqual({
    members: {
      ...selecting(recommended({ name: "percona-server-mongodb", instance: "orders", replset: "rs0" })),
      credentials: { secret: "internal-orders-users", ...keys },
      tls: { secret: "orders-ssl" },
    },
  });
});

test.each([
  ["clusterAdmin", { secret: "ops-password", username: "ops" }],
  ["readWrite", { secret: "orders-agent-password", username: "mms-automation" }],
])("discovers the community operator, whose one user has the role %s", async (role, credentials) => {
  const containers = [{ name: "mongod" }, { name: "mongodb-agent" }];
  const owner = {
    apiVersion: "mongodbcommunity.mongodb.com/v1",
    kind: "MongoDBCommunity",
    metadata: { name: "orders" },
    spec: { users: [{ name: "ops", passwordSecretRef: { name: "ops-password" }, roles: [{ name: role }] }] },
  };
  const sets = ["orders", "orders-arb"].map((name) => set(name, { app: "orders-svc" }, containers));

  const found = await theOne(
    ...sets,
    owner,
    secret("ops-password", "password"),
    secret("orders-agent-password", "password"),
  );

  expect(found).toMatchObject({
    name: "orders",
    mongodb: { members: { ...selecting({ app: "orders-svc" }), credentials } },
  });
});

test("discovers a plain StatefulSet of the official image", async () => {
  const env = [
    fromSecret("MONGO_INITDB_ROOT_USERNAME", "db", "user"),
    fromSecret("MONGO_INITDB_ROOT_PASSWORD", "db", "pass"),
  ];

  const found = await theOne(
    set("db", { app: "db" }, [{ name: "mongo", ports, env }]),
    secret("db", "user", "pass"),
  );

  expect(found["mongodb"]).toEqual({
    members: {
      ...selecting({ app: "db" }),
      credentials: { secret: "db", usernameKey: "user", passwordKey: "pass" },
    },
  });
});

test.each([
  ["sharded cluster", [percona("mongod"), percona("mongos")]],
  [
    "sharded cluster",
    [
      set("shard0", recommended({ name: "mongodb-sharded", instance: "orders" }), [
        { name: "mongodb", ports },
      ]),
    ],
  ],
  ["single server", [set("orders-mongodb", bitnamiLabels("mongodb"), [{ name: "mongodb", ports }])]],
])("skips a %s, and says so", async (why, objects) => {
  const { clusters, skipped } = await discoverIn(...objects);

  expect([clusters, JSON.stringify(skipped)]).toEqual([[], expect.stringContaining(why)]);
});

test("diagnoses a dump of Bitnami's default: the servers are unknown, and the arbiter is a risk", async () => {
  const running = (name: string, component: string) => ({
    kind: "Pod",
    metadata: { name, labels: { ...bitnamiLabels(component), "statefulset.kubernetes.io/pod-name": name } },
    status: {
      phase: "Running",
      podIP: "10.0.0.1",
      containerStatuses: [{ name: "mongodb", state: { running: {} } }],
    },
  });
  const pods = [
    running("orders-mongodb-0", "mongodb"),
    running("orders-mongodb-1", "mongodb"),
    running("orders-mongodb-arbiter-0", "arbiter"),
  ];

  const diagnosis = JSON.stringify(
    await diagnoseSite({ ...(await dumpOf([...bitnami, ...pods])), now: () => 0, warn: () => undefined }),
  );

  expect(diagnosis).toContain("StateUnknown");
  expect(diagnosis).toMatch(/ArbiterInPlaceOfCopy.*replicaCount=3,arbiter.enabled=false/);
});

const folder = "infra/examples/mongodb";

test.each(readdirSync(folder))("%s has a valid spec, and the manual links to it", (file) => {
  const objects = yaml.loadAll(readFileSync(`${folder}/${file}`, "utf8")) as {
    kind: string;
    spec: unknown;
  }[];

  expect(
    specSchema.parse(objects.find(({ kind }) => kind === "StatefulCluster")!.spec).mongodb,
  ).toBeDefined();
  expect(readFileSync("docs/engines/mongodb.md", "utf8")).toContain(`${folder}/${file}`);
});
