import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AuthorizationV1Api, KubeConfig, RbacAuthorizationV1Api } from "@kubernetes/client-node";
import { permissions } from "../../../shared/engines/permissions.ts";
import { type Permission, policyRuleOf } from "../../../shared/kubernetes/permissions.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** A kubeconfig file for each part of Reknit. They go when the sandbox does. */
export type Accounts = Record<keyof typeof permissions, string>;

const made = new Map<string, Promise<Accounts>>();

/** Service accounts with the rules that the chart grants for this one namespace, and no others. */
export function chartAccounts(lab: Sandbox): Promise<Accounts> {
  const accounts =
    made.get(lab.namespace) ??
    Promise.all([
      accountWith(lab, "forwarder", permissions.forwarder),
      accountWith(lab, "reconciler", permissions.reconciler),
    ]).then(([forwarder, reconciler]) => ({ forwarder, reconciler }));
  made.set(lab.namespace, accounts);
  return accounts;
}

/** Writes a kubeconfig that holds only this token, and gives its path. Its context is named `name`. */
export async function kubeconfigWith(lab: Sandbox, name: string, token: string): Promise<string> {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [{ ...lab.config.getCurrentCluster(), name }],
    users: [{ name, token }],
    contexts: [{ name, cluster: name, user: name, namespace: lab.namespace }],
    currentContext: name,
  });
  const path = join(dirname(lab.kubeconfig), `${name}.kubeconfig`);
  await writeFile(path, config.exportConfig(), { mode: 0o600 });
  return path;
}

export async function tokenOf({ core, namespace }: Sandbox, name: string): Promise<string> {
  const body = { spec: { audiences: [] } };
  const { status } = await core.createNamespacedServiceAccountToken({ namespace, name, body });
  return status?.token ?? "";
}

async function accountWith(lab: Sandbox, part: string, permitted: Permission[]): Promise<string> {
  const name = `lab-${part}`;
  await lab.core.createNamespacedServiceAccount({ namespace: lab.namespace, body: { metadata: { name } } });
  const [token] = await Promise.all([
    tokenOf(lab, name),
    grant(lab, name, "Role", permitted),
    grant(lab, name, "ClusterRole", permitted),
  ]);
  return kubeconfigWith(lab, name, token);
}

async function grant(
  lab: Sandbox,
  account: string,
  kind: "Role" | "ClusterRole",
  permitted: Permission[],
): Promise<void> {
  const granted = permitted.filter(({ clusterScoped }) => kind === (clusterScoped ? "ClusterRole" : "Role"));
  const [first] = granted;
  if (!first) return;
  const { namespace } = lab;
  const rbac = lab.config.makeApiClient(RbacAuthorizationV1Api);
  // Owned by the namespace, so that cluster-wide objects go with it.
  const { uid = "" } = (await lab.core.readNamespace({ name: namespace })).metadata ?? {};
  const name = `${namespace}-${account}`;
  const metadata = { name, ownerReferences: [{ apiVersion: "v1", kind: "Namespace", name: namespace, uid }] };
  const role = { metadata, rules: granted.map(policyRuleOf) };
  const binding = {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name },
    subjects: [{ kind: "ServiceAccount", namespace, name: account }],
  };
  await Promise.all(
    kind === "Role"
      ? [
          rbac.createNamespacedRole({ namespace, body: role }),
          rbac.createNamespacedRoleBinding({ namespace, body: binding }),
        ]
      : [rbac.createClusterRole({ body: role }), rbac.createClusterRoleBinding({ body: binding })],
  );

  const { group, resource, verbs } = first;
  const spec = {
    user: `system:serviceaccount:${namespace}:${account}`,
    resourceAttributes: { namespace, group, resource, verb: verbs[0] },
  };
  const reviews = lab.config.makeApiClient(AuthorizationV1Api);
  await lab.until(
    `the ${kind} of ${account} is in force`,
    async () => (await reviews.createSubjectAccessReview({ body: { spec } })).status?.allowed,
  );
}
