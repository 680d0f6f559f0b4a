import type { Labels } from "../../model/selector.ts";

// The charts and operators that Reknit knows by their pods' labels.

export function isBitnami(labels: Labels): boolean {
  return /^(redis|valkey)-cluster$/.test(labels["app.kubernetes.io/name"] ?? "");
}

export function isOpstree(labels: Labels): boolean {
  return labels["redis_setup_type"] === "cluster";
}
