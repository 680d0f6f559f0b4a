// Every cluster's model uses the same names and labels. In a shared namespace, its objects are shown with its own.
import type { RawObject } from "../../../models/kubernetes.ts";

const sharedNamespace = "everyone";

/** Its cluster's id, and its name in that cluster's model. */
export function ownerOf(shownName: string) {
  const [, id = "", name = ""] = /^(team-\d+)-(.*)$/.exec(shownName) ?? [];
  return { id, name };
}

export function sharedText(object: Pick<RawObject, "metadata">, id: string) {
  const { name } = object.metadata;
  const own = { name: `${id}-${name}`, namespace: sharedNamespace };
  const text = JSON.stringify({ ...object, metadata: { ...object.metadata, ...own } });
  return text.replaceAll('"component":"', `"team":"${id}","component":"`);
}
