import type { Group } from "../../engine-kit/group.ts";
import { membersOf } from "../services/selection.ts";
import type { CassandraSpec } from "./spec.ts";

/** Operators that label seeds themselves, known by a label on their pods. */
const operators = [
  {
    name: "cass-operator",
    mark: "cassandra.datastax.com/cluster",
    seedLabel: "cassandra.datastax.com/seed-node",
  },
  {
    name: "Navigator",
    mark: "navigator.jetstack.io/cassandra-cluster-name",
    seedLabel: "navigator.jetstack.io/cassandra-seed",
  },
] as const;

export interface Seeding {
  label: string;
  labelling: "always" | "rescue" | "never";
  operator?: (typeof operators)[number]["name"];
}

/** Which label marks a seed, and how far it is Reknit's job to keep it. */
export function seedingOf({ seeds }: CassandraSpec, group: Group): Seeding {
  const members = membersOf(group);
  const operator = operators.find(({ mark }) => members.some(({ labels }) => mark in labels));
  const label = seeds.label ?? operator?.seedLabel ?? "reknit.dev/seed";
  const labelling = seeds.labelling ?? (label === operator?.seedLabel ? "rescue" : "always");
  return { label, labelling, operator: operator?.name };
}
