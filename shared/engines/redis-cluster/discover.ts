import type * as z from "zod";
import {
  app,
  passwordIn,
  secretBehind,
  selectorBy,
  serversIn,
  tlsFrom,
  unusualPort,
  variable,
} from "../../engine-kit/discovery/clues.ts";
import type { Layout } from "../../engine-kit/discovery/layout.ts";
import { plainStatefulSets } from "../../engine-kit/discovery/plain.ts";
import { opstreeTls } from "../../engine-kit/redis/opstree.ts";
import { isBitnami, isOpstree } from "./makers.ts";
import type { redisClusterSpecSchema } from "./spec.ts";

type Spec = z.input<typeof redisClusterSpecSchema>;

const bitnami: Layout<Spec> = {
  name: "Bitnami redis-cluster or valkey-cluster chart",
  clusterOf: ({ labels, statefulSet }) => (isBitnami(labels) ? statefulSet : undefined),
  async describe({ name, pods, credentials }) {
    const brand = pods[0].labels[app.name]?.replace("-cluster", "") ?? "";
    const prefix = brand.toUpperCase();
    const [server] = serversIn(pods);
    const file = (part: string): string | undefined => variable(server, `${prefix}_TLS_${part}_FILE`);
    const password = secretBehind(server, `${prefix}_PASSWORD`) ?? { secret: name, key: `${brand}-password` };
    const isOpen = variable(server, "ALLOW_EMPTY_PASSWORD") === "yes";
    const nodes = {
      selector: selectorBy(pods[0], app.name, app.instance),
      port: unusualPort(server, 6379, "tcp-redis"),
      tls: tlsFrom(server, file("CA"), file("CERT"), file("KEY")),
      credentials: isOpen ? undefined : await credentials(passwordIn(password)),
    };
    return { engine: { nodes } };
  },
};

const opstree: Layout<Spec> = {
  name: "OT-CONTAINER-KIT/redis-operator",
  clusterOf: ({ labels }) =>
    isOpstree(labels) ? /^(.+)-(?:leader|follower)$/.exec(labels["app"] ?? "")?.[1] : undefined,
  async describe({ name, pods, credentials }) {
    const [server] = serversIn(pods);
    const port = Number(variable(server, "REDIS_PORT") ?? 6379);
    const nodes = {
      selector: {
        matchLabels: { redis_setup_type: "cluster" },
        matchExpressions: [
          { key: "app", operator: "In" as const, values: [`${name}-leader`, `${name}-follower`] },
        ],
      },
      port: port === 6379 ? undefined : port,
      tls: opstreeTls(server),
      credentials: await credentials(passwordIn(secretBehind(server, "REDIS_PASSWORD"))),
    };
    return { engine: { nodes } };
  },
};

const plain = plainStatefulSets<Spec>([6379, 16_379], async ({ selector, server }, { credentials }) => ({
  nodes: {
    selector,
    credentials: await credentials(passwordIn(secretBehind(server, "REDIS_PASSWORD", "REDISCLI_AUTH"))),
  },
}));

export const layouts = [bitnami, opstree, plain];
