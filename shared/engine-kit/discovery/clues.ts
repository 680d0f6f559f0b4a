import type { Selector } from "../../model/selector.ts";
import type { Container, PodShape } from "./pod-shape.ts";

export const app = {
  name: "app.kubernetes.io/name",
  instance: "app.kubernetes.io/instance",
  component: "app.kubernetes.io/component",
  partOf: "app.kubernetes.io/part-of",
};

/** A key of a Secret that a pod refers to. */
export interface SecretKey {
  secret: string;
  key: string;
}

/** One container, with the volumes that it can mount. */
export type Server = Container & Pick<PodShape, "volumes">;

/** The first container with one of these names, in any of the pods. */
export function serverIn(pods: PodShape[], ...names: string[]): Server | undefined {
  return serversIn(pods).find(({ name }) => names.includes(name));
}

export function serversIn(pods: PodShape[]): Server[] {
  return pods.flatMap(({ containers, volumes }) =>
    containers.map((container) => ({ ...container, volumes })),
  );
}

/** Selects by those of the keys that the pod has. */
export function selectorBy({ labels }: PodShape, ...keys: string[]): Selector {
  return {
    matchLabels: Object.fromEntries(keys.flatMap((key) => (labels[key] ? [[key, labels[key]]] : []))),
  };
}

export function variable(server: Server | undefined, ...names: string[]): string | undefined {
  return server?.env.find(({ name }) => names.includes(name))?.value || undefined;
}

/** The container's port of that name, unless it is the usual one. */
export function unusualPort(
  server: Server | undefined,
  usual: number,
  ...names: string[]
): number | undefined {
  const port = server?.ports.find(({ name = "" }) => names.includes(name))?.containerPort;
  return port === usual ? undefined : port;
}

/** The Secret that fills one of these variables, or the file that `<variable>_FILE` names. */
export function secretBehind(server: Server | undefined, ...names: string[]): SecretKey | undefined {
  const reference = server?.env.find(({ name, valueFrom }) => names.includes(name) && valueFrom?.secretKeyRef)
    ?.valueFrom?.secretKeyRef;
  if (reference) return { secret: reference.name, key: reference.key };
  return secretAt(server, variable(server, ...names.map((name) => `${name}_FILE`)));
}

/** The Secret that is mounted at this file's path. */
function secretAt(server: Server | undefined, path: string | undefined): SecretKey | undefined {
  const [, folder, file] = /^(.*)\/([^/]+)$/.exec(path ?? "") ?? [];
  const mount = server?.volumeMounts.find(({ mountPath }) => mountPath.replace(/\/$/, "") === folder);
  const volume = server?.volumes.find(({ name }) => name === mount?.name);
  const sources = volume ? secretsOf(volume) : [];
  // A projected volume merges several Secrets. Unless one names the file, it is taken to come from the first.
  const source = sources.find(({ items }) => items.some((item) => item.path === file)) ?? sources[0];
  if (!source || !file) return undefined;
  return { secret: source.name, key: source.items.find((item) => item.path === file)?.key ?? file };
}

function secretsOf({
  secret,
  projected,
}: Server["volumes"][number]): { name: string; items: { key: string; path: string }[] }[] {
  if (secret) return [{ name: secret.secretName, items: secret.items }];
  return projected?.sources.flatMap((source) => source.secret ?? []) ?? [];
}

export function passwordIn(
  found: SecretKey | undefined,
  username?: string,
): { secret: string; passwordKey: string; username?: string } | undefined {
  return found && { secret: found.secret, passwordKey: found.key, username };
}

/** The TLS settings for a CA, a certificate and a key at these paths. */
export function tlsFrom(
  server: Server | undefined,
  ...paths: (string | undefined)[]
): { secret: string; caKey: string; certKey?: string; keyKey?: string } | undefined {
  const [ca, cert, key] = paths.map((path) => secretAt(server, path));
  return ca && { secret: ca.secret, caKey: ca.key, certKey: cert?.key, keyKey: key?.key };
}
