/** One line of RBAC. After a change, run `npm run chart` and add its row to docs/permissions.md. */
export interface Permission {
  /** Empty for the core group. */
  group: string;
  /** As RBAC spells it, so a subresource follows a slash. */
  resource: string;
  verbs: string[];
  why: string;
  /** The one object that it is limited to. */
  name?: string;
  /** The resource has no namespace, so only a ClusterRole can grant it. */
  clusterScoped?: true;
  /** Reknit heals without it. This names the switch that grants it, under `reconciler` in the chart's values. */
  optional?: "readNodes" | "remoteApproval";
}

/** `qualified` is the resource and then its group, as in "statefulsets.apps". */
export function allow(qualified: string, verbs: string[], why: string): Permission {
  const [resource = "", ...group] = qualified.split(".");
  return { group: group.join("."), resource, verbs, why };
}

export const namespaceLeaseName = "statefulclusters.reknit.dev";

/** What `reknit run` needs besides, in every namespace that it looks after. RBAC cannot limit `create` to a name. */
export const namespaceLeasePermissions: Permission[] = [
  allow("leases.coordination.k8s.io", ["create"], `To make the namespace's Lease, ${namespaceLeaseName}.`),
  {
    ...allow("leases.coordination.k8s.io", ["get", "patch"], "To hold that Lease, and no other."),
    name: namespaceLeaseName,
  },
];

/** What `reknit run --lease` needs besides, in the Lease's namespace. */
export const leasePermissions: Permission[] = [
  allow("leases.coordination.k8s.io", ["get", "create", "patch"], "To let only one process act at a time."),
];

export function policyRuleOf({ group, resource, verbs, name }: Permission): {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
} {
  return { apiGroups: [group], resources: [resource], ...(name && { resourceNames: [name] }), verbs };
}
