import type { ClusterKey } from "../../../shared/model/names.ts";

export function clusterPath({ site, namespace, name }: ClusterKey): string {
  return `/clusters/${[site, namespace, name].map(encodeURIComponent).join("/")}`;
}

export function sitePath(name: string): string {
  return `/sites/${encodeURIComponent(name)}`;
}

export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

/** Where to go after signing in. Whatever could lead to another host gives the fleet. */
export function localPath(asked: unknown): string {
  return typeof asked === "string" && /^\/(?![/\\])[!-~]*$/.test(asked) ? asked : "/";
}
