import { deleteObject, targetOf } from "../../../engine-kit/actions.ts";
import type { Service } from "../../../kubernetes/objects.ts";
import type { Finding, Plan, Repair } from "../../../model/plan.ts";
import type { ServicesView } from "../../services/needs.ts";
import { leadsTo, membersOf, selects } from "../../services/selection.ts";
import { type CassandraSpec, cqlPort } from "../spec.ts";

/** Reports each Service that load-balances CQL, and deletes those that the spec names. */
export function loadBalanced(
  { cluster, spec, group, services = [] }: ServicesView<CassandraSpec>,
  nodesName: string,
): Pick<Plan, "findings" | "repairs"> {
  const { remove, keep } = spec.loadBalancedServices;
  const members = membersOf(group);
  const present = services.filter(({ metadata }) => !metadata.deletionTimestamp);
  const balanced = present.filter(
    (service) =>
      !keep.includes(service.metadata.name) &&
      service.spec.clusterIP !== "None" &&
      service.spec.type !== "ExternalName" &&
      service.spec.ports.some((entry) => leadsTo(entry, cqlPort(spec), group)) &&
      // A Service for one pod is how a client outside reaches that node, and balances nothing.
      !isForOnePod(service) &&
      members.some(({ labels }) => selects(service, labels)),
  );
  const clientsCanMove = present.some(
    (service) =>
      service.metadata.name === nodesName &&
      service.spec.clusterIP === "None" &&
      members.every(({ labels }) => selects(service, labels)),
  );
  // One that has taken the name must go before a headless one can be made.
  const mayGo = ({ metadata: { name } }: Service): boolean =>
    remove.includes(name) && (clientsCanMove || name === nodesName);

  function finding(service: Service): Finding {
    const { name } = service.metadata;
    const remedy = remove.includes(name)
      ? `As the spec asks, Reknit deletes it once ${nodesName} can take its clients.`
      : `Move clients to ${nodesName}.${cluster.namespace}.svc, then add ${name} to cassandra.loadBalancedServices.remove. To live with it, add it to keep instead.`;
    return {
      code: "LoadBalancedCql",
      severity: "warning",
      message: `Service ${name} load-balances CQL (type ${service.spec.type}). A driver takes its address for one node's, and reaches another on each connection. ${remedy}`,
      target: targetOf("Service", service),
    };
  }

  return { findings: balanced.map(finding), repairs: balanced.filter(mayGo).map(removal) };
}

function isForOnePod({ spec }: Service): boolean {
  return spec.selector?.["statefulset.kubernetes.io/pod-name"] !== undefined;
}

function removal(service: Service): Repair {
  const { name } = service.metadata;
  const reason = "It load-balances CQL, and cassandra.loadBalancedServices.remove names it.";
  // By name and not by UID, so that the breaker ends a fight with whatever recreates it.
  return { id: `remove-service/${name}`, process: name, actions: [deleteObject("Service", service, reason)] };
}
