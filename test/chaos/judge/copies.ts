import type { Copy } from "../../lab/mysql/whole.ts";
import type { Loss } from "./losses.ts";

export class Diverged extends Error {}

/** No fault here touches a volume, so whatever a member lacks had a surviving copy. */
export function judgeCopies(copies: Copy[]): Loss[] {
  const lost = [...new Set(copies.flatMap((copy) => copy.lost))];
  if (lost.length === 0 && new Set(copies.map(({ checksum }) => checksum)).size > 1)
    throw new Diverged(
      "The members of the MySQL group have applied the same transactions, and their data differs.",
    );
  return lost.map((id) => ({ id, kind: "had-a-copy", why: "a member of the group lacks it" }));
}
