import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import yaml from "js-yaml";
import { expect, test, vi } from "vitest";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { siteRegistry } from "../../../shared/adapters/aws/sites/registry.ts";
import { clusterRow } from "../../shared/fleet/rows.ts";
import { kubeconfigOf, reknit, saved } from "../reknit.ts";
import { site, stackForTest } from "./command.ts";

const iam = "arn:aws:iam::000000000000";
const [role, user, siteRole] = [
  `${iam}:role/team/forwarder`,
  `${iam}:user/lyon`,
  `${iam}:role/reknit-site-paris`,
];
const ids = { [role]: "AROAFORWARDER00000001", [user]: "AIDALYON0000000000001" };
const url = "https://127.0.0.1:9";
const ca = new X509Certificate(rootCertificates[0]!).toString();
const lyon = ["add", "lyon", "--sender", user, "--server", url];
const eks = ["--eks-role", siteRole, "--eks-cluster", "prod"];
const secretName = "reknit/sites/lyon/token";

async function stack() {
  const aws = await stackForTest();
  for (const [arn, id] of Object.entries(ids)) aws.account.principals.set(arn, id);
  return { ...aws, registry: siteRegistry(aws.table), secrets: aws.account.secrets };
}

const kubeconfig = (cluster: object) => kubeconfigOf({ prod: { server: url, ...cluster } });

test("adds an EKS site from a kubeconfig, keeps none of its user, and prints the helm line", async () => {
  const { registry } = await stack();
  const file = await kubeconfig({ "certificate-authority-data": btoa(ca), "tls-server-name": "kubernetes" });
  const more = ["-n", "shop", "-n", "billing", "--image", "registry.example.com:5000/reknit:1.10", "--irsa"];

  const added = await site(
    "add",
    "paris",
    "--kubeconfig",
    file,
    "--sender",
    role,
    "--operator",
    user,
    ...eks,
    ...more,
    "-o",
    "json",
  );

  expect(await registry.get("paris")).toEqual({
    version: 1,
    name: "paris",
    server: { url, ca, tlsServerName: "kubernetes" },
    namespaces: ["shop", "billing"],
    sender: { id: ids[role], arn: role },
    operators: [{ id: ids[user], arn: user }],
    credentials: { kind: "eks", roleArn: siteRole, cluster: "prod" },
    addedAt: expect.any(String),
    registeredAt: expect.any(String),
  });
  expect(JSON.parse(added.stdout).helmInstall.split(" --set-string ")).toEqual([
    "helm install reknit infra/chart -n reknit --create-namespace",
    "mode=forwarder",
    "site=paris",
    "'namespaces={shop,billing}'",
    "image.repository=registry.example.com:5000/reknit",
    "image.tag=1.10",
    "aws.region=us-east-1",
    "aws.queueUrlPrefix=https://sqs.us-east-1.amazonaws.com/000000000000/reknit-",
    `aws.roleArn=${role}`,
  ]);
});

test("a token site is added first, given its token later, listed, and removed with its token", async () => {
  const { registry, secrets } = await stack();

  const { stdout } = await site(...lyon);
  expect(stdout).toMatch(
    /aws.existingSecret=reknit-aws.*createToken=true.*site token lyon.*site check lyon/s,
  );
  expect(await site("check", "lyon")).toMatchObject({
    exitCode: 2,
    error: expect.stringContaining("site token"),
  });
  for (const token of ["first", "second"]) {
    const stored = await site("token", "lyon", "--from-file", await saved("token", `\uFEFF${token}\r\n\r\n`));
    expect([secrets.get(secretName), stored.stderr]).toEqual([token, ""]);
    expect(stored.stdout).not.toContain(token);
  }
  expect((await site("list")).stdout).toMatch(/^NAME .*\nlyon +token +\(all\) +user\/lyon +https:/);

  await site("remove", "lyon");
  expect([await registry.get("lyon"), secrets.size]).toEqual([undefined, 0]);
});

test("a site is in the fleet from when it is added, and leaves it with its clusters", async () => {
  const fleet = dynamoFleet((await stack()).table);
  const cluster = clusterRow("lyon/shop/cache");
  await site(...lyon);
  await fleet.putCluster(cluster);
  expect(await fleet.site("lyon")).toEqual({ name: "lyon", failing: false, addedAt: expect.any(String) });

  await site("remove", "lyon");

  expect([await fleet.site("lyon"), await fleet.cluster(cluster)]).toEqual([undefined, undefined]);
});

test("a site leaves the fleet even if its token cannot be deleted, since it cannot be removed twice", async () => {
  const fleet = dynamoFleet((await stack()).table);
  await site(...lyon);
  vi.stubEnv("AWS_ENDPOINT_URL_SECRETS_MANAGER", "http://127.0.0.1:9");

  expect((await site("remove", "lyon")).error).toContain(`its secret ${secretName} is still there`);
  expect(await fleet.site("lyon")).toBeUndefined();
});

test("a site can be added again while Secrets Manager is still deleting its old token", async () => {
  const { secrets } = await stack();
  await site(...lyon);
  secrets.set(secretName, "old");

  await site("remove", "lyon");
  await site(...lyon);
  await site("token", "lyon", "--from-file", await saved("token", "new"));

  expect(secrets.get(secretName)).toBe("new");
});

test("a name is taken until --replace, which drops a token that is no longer used", async () => {
  const { registry, secrets } = await stack();
  await site(...lyon);
  secrets.set(secretName, "token");

  expect((await site(...lyon, ...eks)).error).toMatch(/"lyon" already exists/);
  await site(...lyon, "-n", "shop", "--replace");
  expect([(await registry.get("lyon"))?.namespaces, secrets.size]).toEqual([["shop"], 1]);
  await site(...lyon, ...eks, "--replace");
  expect([(await registry.get("lyon"))?.credentials.kind, secrets.size]).toEqual(["eks", 0]);
});

test("stores only the certificates of a CA file that also holds its key, and lists them as PEM", async () => {
  const { registry } = await stack();
  const file = await saved(
    "ca.pem",
    `${ca}-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n`.replaceAll("\n", "\r\n"),
  );

  await site(...lyon, "--certificate-authority", file);

  expect((await registry.get("lyon"))?.server.ca).toBe(ca);
  for (const format of ["json", "yaml"])
    expect(yaml.load((await site("list", "-o", format)).stdout).sites[0].server.ca).toBe(ca);
});

test("bad input is explained, and registers nothing", async () => {
  const { registry } = await stack();
  const from = async (cluster: object) => [
    "add",
    "lyon",
    "--sender",
    user,
    "--kubeconfig",
    await kubeconfig(cluster),
  ];
  const cases: [string[], RegExp][] = [
    [[...lyon, "--sender", "lyon"], /ARN, or its unique id/],
    [[...lyon, "--sender", `${iam}:role/missing`], /cannot be found.*unique id/],
    [[...lyon, "--sender", "arn:aws:iam::111122223333:role/forwarder"], /another account/],
    [[...lyon, "--eks-role", siteRole], /both/],
    [[...lyon, ...eks, "--eks-role", role], /starts with reknit-site-/],
    [[...lyon, "--irsa"], /role's ARN/],
    [[...lyon, "--certificate-authority", await saved("ca", "text")], /PEM/],
    [[...lyon, "--stack", "other"], /no table "other" in us-east-1/],
    [await from({ server: "http://127.0.0.1:9", "insecure-skip-tls-verify": true }), /skips TLS/],
    [await from({ server: "https://me:secret@127.0.0.1:9" }), /no user or query/],
    [["remove", "lyon"], /no site "lyon"/],
  ];

  for (const [args, message] of cases) expect((await site(...args)).error).toMatch(message);
  expect(await registry.list()).toEqual([]);
});

test("warns of a token that expires, and takes none from another cluster or a file of other text", async () => {
  const { secrets } = await stack();
  await site(...lyon);

  const other = await kubeconfig({ server: "https://127.0.0.1:10" });
  expect((await site("token", "lyon", "--kubeconfig", other)).error).toMatch(/"prod" is not site "lyon"/);
  expect((await site("token", "lyon", "--from-file", await saved("t", "token: abc"))).error).toMatch(
    /no token/,
  );
  expect(secrets.size).toBe(0);

  const jwt = `e30.${Buffer.from('{"exp":1800000000}').toString("base64url")}.c2ln`;
  expect((await site("token", "lyon", "--from-file", await saved("t", jwt))).stderr).toContain(
    "2027-01-15T08:00",
  );
});

test("the real command reads a token from standard input", async () => {
  const { secrets } = await stack();
  await site(...lyon);

  const stored = await reknit(["site", "token", "lyon", "--from-file", "-"], { input: "piped\n" });

  expect([stored.exitCode, stored.stderr, secrets.get(secretName)]).toEqual([0, "", "piped"]);
});
