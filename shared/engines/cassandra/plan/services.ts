import { governingServices, type Needs, type ServicesView } from "../../services/needs.ts";
import type { SeedList } from "../seed-lists.ts";
import { seedingOf } from "../seeding.ts";
import { type CassandraSpec, cqlPort } from "../spec.ts";
import { loadBalanced } from "./load-balanced.ts";
import { fixedSeedList, serviceNameFaults } from "./migrations.ts";

const gossipPort = { name: "gossip", port: 7000 };

export function needs(view: ServicesView<CassandraSpec, SeedList[]>): Needs {
  const { cluster, spec, group, services = [], extra: seedLists } = view;
  const { label, operator } = seedingOf(spec, group);
  const cql = { name: "cql", port: cqlPort(spec) };
  const [nodes, seeds] = [`${cluster.name}-nodes`, `${cluster.name}-seeds`];

  // Widening a seeds Service to a whole pool would make every node a seed.
  const seedsOnly = services.filter((service) => service.spec.selector?.[label] === "true");
  const seedServices = [seeds, ...seedsOnly.map(({ metadata }) => metadata.name)];
  const pools = governingServices(group, [gossipPort, cql]).filter(
    ({ name }) => !seedServices.includes(name),
  );

  const balanced = loadBalanced(view, nodes);
  return {
    wanted: [
      {
        name: nodes,
        purpose: "clients find the nodes themselves, with no load balancer between",
        headless: true,
        publishNotReadyAddresses: false,
        ports: [cql],
      },
      {
        name: seeds,
        purpose: "a node that starts finds the seeds of every pool",
        headless: true,
        // After a full stop, no seed is ready until it has found the others.
        publishNotReadyAddresses: true,
        ports: [gossipPort],
        narrowedTo: { [label]: "true" },
      },
      ...pools,
    ],
    findings: [
      ...balanced.findings,
      ...serviceNameFaults(group.statefulSets, seedServices, operator),
      ...seedLists.map((list) => fixedSeedList(list, `${seeds}.${cluster.namespace}.svc`)),
    ],
    repairs: balanced.repairs,
    presumeMissing: true,
  };
}
