import type { Claim } from "../../../kubernetes/objects.ts";
import { parseQuantity } from "../../../kubernetes/quantity.ts";

const binaryUnits = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** What was provisioned, which is what is paid for; until then, what was asked for. */
export function bytesOf(claims: Claim[]): number {
  const sizes = claims.map(
    ({ spec, status }) => status.capacity?.storage ?? spec.resources?.requests?.storage,
  );
  return sizes.reduce((sum, size = "") => sum + Math.ceil(parseQuantity(size)), 0);
}

export function formatBytes(bytes: number): string {
  const power = Math.max(
    0,
    binaryUnits.findLastIndex((_, index) => bytes >= 1024 ** index),
  );
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${binaryUnits[power]}B`;
}
