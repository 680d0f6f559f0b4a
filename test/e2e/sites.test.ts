import { expect, test } from "vitest";
import { registeredSites } from "../../shared/adapters/aws/sites/admission.ts";
import { siteRegistry } from "../../shared/adapters/aws/sites/registry.ts";
import { awsTokens } from "../../shared/adapters/aws/sites/server.ts";
import { permissions } from "../../shared/engines/permissions.ts";
import { policyRuleOf } from "../../shared/kubernetes/permissions.ts";
import { pods } from "../../shared/kubernetes/resources.ts";
import { site, stackForTest } from "../cli/sites/command.ts";
import { helm } from "../lab/chart/helm.ts";
import { sandboxForTest } from "./harness/sandbox.ts";

const sender = "AIDAFORWARDER00000001";
const name = "reknit-reconciler";
const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name } };

const tokenSecret = {
  apiVersion: "v1",
  kind: "Secret",
  type: "kubernetes.io/service-account-token",
  metadata: { name: `${name}-token`, annotations: { "kubernetes.io/service-account.name": name } },
};

function roleWithout(resource?: string) {
  const granted = permissions.reconciler.filter((one) => !one.clusterScoped && one.resource !== resource);
  return { ...rbac, kind: "Role", rules: granted.map(policyRuleOf) };
}

test("a site is added, told what it lacks, and outlives the rotation of its token", async () => {
  const [lab, aws] = await Promise.all([sandboxForTest("sites"), stackForTest()]);
  const { namespace } = lab;
  const there = ["--kubeconfig", lab.kubeconfig, "-n", namespace];
  const check = async () => {
    const { stdout, exitCode, error } = await site("check", "paris");
    return `${stdout}${error ?? ""} exit ${exitCode}`;
  };
  const untilChecked = (what: string, pattern: RegExp) =>
    lab.untilValue(what, check, (text) => pattern.test(text));

  const added = await site("add", "paris", "--sender", sender, ...there, "--image", "reknit:1", "-o", "json");
  const [, , ...words] = JSON.parse(added.stdout).helmInstall.replaceAll("'", "").split(" ");
  expect(await helm(["template", ...words])).toContain(`name: "${tokenSecret.metadata.name}"`);
  expect((await site("token", "paris", ...there)).error).toMatch(/reconciler.createToken=true/);

  await lab.apply([
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
    tokenSecret,
    roleWithout("pods/portforward"),
    {
      ...rbac,
      kind: "RoleBinding",
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    },
  ]);
  expect(await site("token", "paris", ...there)).toMatchObject({ exitCode: 0, stderr: "" });
  await untilChecked(
    "only port-forwarding and the optional nodes are missing",
    /not ready.*\n\nMISSING.*\nget pods\/portforward +sites-.*\ncreate pods\/portforward .*\nget nodes .*\nlist nodes .*readNodes.*\nget persistentvolumes .*\n\n.*\n exit 1/,
  );
  await lab.apply(roleWithout());
  await untilChecked("the site is ready", /paris is ready.* exit 0/s);

  const sites = registeredSites({ registry: siteRegistry(aws.table), tokens: awsTokens(), ownRoleIds: [] });
  const kubernetes = (await sites.admit("paris", sender)).connect(new AbortController().signal);
  expect(await kubernetes.list(pods, { namespace })).toEqual([]);

  await lab.kubectl("delete", "secret", tokenSecret.metadata.name);
  // The API server remembers a good token for ten seconds.
  await untilChecked("the old token is turned down", /turned down.*reknit site token paris exit 2/);
  await lab.kubectl("delete", "serviceaccount", name);
  // A token controller that is behind takes the new Secret for the old account's, and deletes it.
  await lab.until("the new account has a token", async () => {
    await lab.apply([{ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } }, tokenSecret]);
    const account = await lab.core.readNamespacedServiceAccount({ namespace, name });
    const secret = await lab.core.readNamespacedSecret({ namespace, name: tokenSecret.metadata.name });
    return secret.metadata?.annotations?.["kubernetes.io/service-account.uid"] === account.metadata!.uid;
  });
  await site("token", "paris", ...there);

  expect(await kubernetes.list(pods, { namespace })).toEqual([]);
});
