import * as z from "zod";
import {
  app,
  passwordIn,
  secretBehind,
  selectorBy,
  type Server,
  serverIn,
  serversIn,
  tlsFrom,
  unusualPort,
  variable,
} from "../../engine-kit/discovery/clues.ts";
import type { Layout, Candidate } from "../../engine-kit/discovery/layout.ts";
import type { PodShape } from "../../engine-kit/discovery/pod-shape.ts";
import { opstreeTls } from "../../engine-kit/redis/opstree.ts";
import type { redisSpecSchema } from "./spec.ts";

type Spec = z.input<typeof redisSpecSchema>;
type RedisLayout = Layout<Spec>;

const configMaps = {
  apiVersion: "v1",
  kind: "ConfigMap",
  plural: "configmaps",
  schema: z.object({ data: z.record(z.string(), z.string()).optional() }).catch({}),
};

const spotahome: RedisLayout = {
  name: "spotahome/redis-operator",
  clusterOf: ({ labels }) => (labels[app.partOf] === "redis-failover" ? labels[app.name] : undefined),
  async describe({ name, pods, credentials }) {
    const labelsOf = (component: string): Spec["redis"]["selector"] => ({
      matchLabels: { [app.name]: name, [app.component]: component, [app.partOf]: "redis-failover" },
    });
    const server = serverIn(pods, "redis");
    const redis = {
      selector: labelsOf("redis"),
      port: unusualPort(server, 6379, "redis"),
      credentials: await credentials(passwordIn(secretBehind(server, "REDIS_PASSWORD"))),
    };
    const sentinel = { selector: labelsOf("sentinel") };
    return {
      engine: { masterName: "mymaster", redis, sentinel, roleLabel: roleLabel(pods, "redisfailovers-role") },
    };
  },
};

const opstree: RedisLayout = {
  name: "OT-CONTAINER-KIT/redis-operator",
  clusterOf: ({ labels }) => (labels["redis_setup_type"] === "replication" ? labels["app"] : undefined),
  async describe(candidate) {
    const { name, pods, credentials } = candidate;
    const [first, ...others] = opstreeSentinels(candidate);
    if (!first) return { unsupported: "no sentinels were found for it." };

    async function group(members: Candidate["pods"]): Promise<Spec["redis"]> {
      const [server] = serversIn(members);
      return {
        selector: selectorBy(members[0], "app", "redis_setup_type"),
        tls: opstreeTls(server),
        credentials: await credentials(passwordIn(secretBehind(server, "REDIS_PASSWORD"))),
      };
    }
    const usualName = first.labels["app"] === `${name}-s` ? "mymaster" : "myMaster";
    return {
      engine: {
        masterName: variable(serversIn([first])[0], "MASTER_GROUP_NAME") ?? usualName,
        redis: await group(pods),
        sentinel: await group([first, ...others]),
        roleLabel: roleLabel(pods, "redis-role"),
      },
    };
  },
};

/** No label ties sentinels to their Redis, so this goes by name, or by there being one of each. */
function opstreeSentinels({ name, neighbours, note }: Candidate): PodShape[] {
  const ofType = (type: string): PodShape[] =>
    neighbours.filter(({ labels }) => labels["redis_setup_type"] === type);
  const isOneSet = (pods: PodShape[]): boolean => new Set(pods.map(({ labels }) => labels["app"])).size === 1;
  const sentinels = ofType("sentinel");
  const named = sentinels.filter(({ labels }) =>
    [`${name}-s`, `${name}-sentinel`].includes(labels["app"] ?? ""),
  );
  if (named.length > 0 || !isOneSet(sentinels) || !isOneSet(ofType("replication"))) return named;
  note("These are the only sentinels in the namespace. Check that they watch this Redis.");
  return sentinels;
}

const bitnami: RedisLayout = {
  name: "Bitnami redis or valkey chart",
  clusterOf({ labels, containers, statefulSet }) {
    const isRedis =
      /^(redis|valkey)$/.test(labels[app.name] ?? "") || containers.some(({ name }) => name === "sentinel");
    const isServer = /^(node|master|primary)$/.test(labels[app.component] ?? "");
    return isRedis && isServer ? /^(.*)-(?:node|master|primary)$/.exec(statefulSet ?? "")?.[1] : undefined;
  },
  async describe(candidate) {
    const { name, pods, credentials } = candidate;
    if (!pods.some(({ labels }) => labels[app.component] === "node"))
      return { unsupported: "it has no sentinels. The chart adds them with sentinel.enabled=true." };
    const brand = serverIn(pods, "valkey") || pods[0].labels[app.name] === "valkey" ? "valkey" : "redis";

    async function group(container: string, usualPort: number, prefix: string): Promise<Spec["redis"]> {
      const server = serverIn(pods, container);
      const file = (part: string): string | undefined =>
        variable(server, `${prefix.toUpperCase()}_TLS_${part}_FILE`);
      const password = secretBehind(server, `${brand.toUpperCase()}_PASSWORD`) ?? {
        secret: name,
        key: `${brand}-password`,
      };
      const isOpen = variable(server, "ALLOW_EMPTY_PASSWORD") === "yes";
      return {
        selector: selectorBy(pods[0], app.name, app.instance, app.component),
        port: unusualPort(server, usualPort, prefix.replace("_", "-")),
        tls: tlsFrom(server, file("CA"), file("CERT"), file("KEY")),
        credentials: isOpen ? undefined : await credentials(passwordIn(password)),
      };
    }
    return {
      engine: {
        masterName: await masterNameIn(
          candidate,
          `${name}-configuration`,
          brand === "valkey" ? "myprimary" : "mymaster",
        ),
        redis: await group(brand, 6379, brand),
        sentinel: await group("sentinel", 26_379, `${brand}_sentinel`),
      },
    };
  },
};

const redisHa: RedisLayout = {
  name: "DandyDeveloper redis-ha chart",
  clusterOf({ labels, statefulSet }) {
    const fullName = statefulSet?.replace(/-server$/, "") ?? "";
    return labels[fullName] === "replica" && labels["release"] ? fullName : undefined;
  },
  async describe(candidate) {
    const { name, pods, credentials, read } = candidate;
    const files = (await read(configMaps, `${name}-configmap`))?.data;

    async function group(
      container: string,
      usualPort: number,
      passwordVariable: string,
    ): Promise<Spec["redis"]> {
      const server = serverIn(pods, container);
      const tls = redisHaTls(server, files?.[`${container}.conf`]);
      return {
        // The chart's HAProxy pods share `release`, so the set's own label is needed too.
        selector: selectorBy(pods[0], "app", "release", name),
        port: unusualPort(server, usualPort, tls ? `${container}-tls` : container),
        tls,
        credentials: await credentials(passwordIn(secretBehind(server, passwordVariable))),
      };
    }
    return {
      engine: {
        masterName: await masterNameIn(candidate, `${name}-configmap`, "mymaster"),
        redis: await group("redis", 6379, "AUTH"),
        sentinel: await group("sentinel", 26_379, "SENTINELAUTH"),
      },
    };
  },
};

/** A server may listen both with and without TLS. Reknit takes the port that the others use, since it gives that one out. */
function redisHaTls(server: Server | undefined, config = ""): Spec["redis"]["tls"] {
  const setting = (name: string): string | undefined =>
    new RegExp(`^[ \\t]*${name} (\\S+)`, "m").exec(config)?.[1];
  const hasOnlyTls = server?.ports.length === 1 && server.ports[0]?.name?.endsWith("-tls");
  if (!hasOnlyTls && setting("tls-replication") !== "yes") return undefined;
  return tlsFrom(
    server,
    setting("tls-ca-cert-file") ?? "/tls-certs/ca.crt",
    setting("tls-cert-file") ?? "/tls-certs/redis.crt",
    setting("tls-key-file") ?? "/tls-certs/redis.key",
  );
}

const plain: RedisLayout = {
  name: "app and component labels",
  clusterOf: ({ labels }) =>
    /^(redis|sentinel)$/.test(labels["component"] ?? "") ? labels["app"] : undefined,
  async describe({ name, pods, credentials, note }) {
    const having = (component: string): PodShape[] =>
      pods.filter(({ labels }) => labels["component"] === component);
    if (having("redis").length === 0 || having("sentinel").length === 0) return undefined;
    note("Check masterName and the credentials: plain manifests do not show them.");

    async function group(component: string): Promise<Spec["redis"]> {
      const password = secretBehind(serversIn(having(component))[0], "REDIS_PASSWORD", "PASSWORD");
      return {
        selector: { matchLabels: { app: name, component } },
        credentials: await credentials(passwordIn(password)),
      };
    }
    return {
      engine: { masterName: "mymaster", redis: await group("redis"), sentinel: await group("sentinel") },
    };
  },
};

function roleLabel(pods: PodShape[], key: string): Spec["roleLabel"] {
  return pods.some(({ labels }) => labels[key]) ? { key, replica: "slave" } : undefined;
}

async function masterNameIn({ read, note }: Candidate, configMap: string, usual: string): Promise<string> {
  const config = (await read(configMaps, configMap))?.data?.["sentinel.conf"] ?? "";
  const [, found] = /^[ \t]*sentinel (?:monitor|down-after-milliseconds) (\S+)/m.exec(config) ?? [];
  if (!found)
    note(`masterName is the chart's default, since ConfigMap ${configMap} could not be seen. Check it.`);
  return found ?? usual;
}

export const layouts = [spotahome, opstree, bitnami, redisHa, plain];
