import { masterName } from "../../lab/redis/manifests.ts";
import { type Layout, monitorLines, noSavedData, type Timings } from "./layouts.ts";

type Component = "redis" | "sentinel";
const ports = { redis: 6379, sentinel: 26379 };

/** `others KIND` lists the other pods' host names, and `named` gives the master of the first sentinel that answers. */
const functions = `
others() { for n in 0 1 2; do [ cache-$1-$n = $HOSTNAME ] || echo cache-$1-$n.cache-$1; done; }
ask() { timeout 1 redis-cli "$@" 2>/dev/null | head -n 1; }
named() {
  for host in $(others sentinel); do
    ask -h $host -p 26379 sentinel get-master-addr-by-name ${masterName} | grep -E '^(cache-|[0-9])' && return
  done
}`;

/**
 * A server that the sentinels still name as the master has lost its data, and as a master it would wipe its replicas.
 * So it waits for them to name another, unless the others are empty too.
 */
const redisScript = (restartAsMaster: boolean) => `${functions}
all_empty() { for host in $(others redis); do [ "$(ask -h $host dbsize)" = 0 ] || return 1; done; }
while :; do
  master=$(named)
  case $master in
    "") ;;
    $HOSTNAME.* | "$(hostname -i)") if ${restartAsMaster ? "true" : "all_empty"}; then follow=; break; fi ;;
    *) follow="replicaof $master 6379"; break ;;
  esac
  sleep 0.5
done
cat >/data/server.conf <<END
dir /data
protected-mode no
save ""
${noSavedData}
replica-announce-ip $HOSTNAME.cache-redis
$follow
END
exec redis-server /data/server.conf`;

/** A sentinel's id follows from its name, so a new pod leaves no dead peer behind. A restarted container keeps its file. */
const sentinelScript = (timings: Timings) => `${functions}
id() { echo \${1%%.*} | sha1sum | cut -c 1-40; }
serving() { for host in $(others redis); do [ "$(ask -h $host role)" = master ] && echo $host && return; done; }
if [ ! -e /data/server.conf ]; then
  master=$(named || serving || echo cache-redis-0.cache-redis)
  cat >/data/new.conf <<END
dir /data
protected-mode no
sentinel myid $(id $HOSTNAME)
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel announce-ip $HOSTNAME.cache-sentinel
${monitorLines("$master", timings).join("\n")}
$(for host in $(others redis); do [ $host = $master ] || echo sentinel known-replica ${masterName} $host 6379; done)
$(for host in $(others sentinel); do echo sentinel known-sentinel ${masterName} $host 26379 $(id $host); done)
END
  mv /data/new.conf /data/server.conf
fi
exec redis-server /data/server.conf --sentinel`;

/** As a chart runs them, so that Sentinel needs no help: stable host names, and start scripts that ask for the master. */
export function chartLayout(timings: Timings, restartAsMaster: boolean): Layout {
  return {
    workloads: (image) => [
      ...workload("redis", image, redisScript(restartAsMaster)),
      ...workload("sentinel", image, sentinelScript(timings)),
    ],
    timings,
    formsItself: true,
    addressOf: ({ pod }) => `${pod}.cache-redis`,
  };
}

function workload(component: Component, image: string, script: string) {
  const metadata = { name: `cache-${component}` };
  const labels = { app: "cache", component };
  const container = {
    name: component,
    image,
    command: ["sh", "-c", script],
    ports: [{ containerPort: ports[component] }],
    readinessProbe: { tcpSocket: { port: ports[component] }, periodSeconds: 1 },
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const podSpec = {
    terminationGracePeriodSeconds: 2,
    automountServiceAccountToken: false,
    containers: [container],
    // The fault `overfill` writes past a sentinel's limit.
    volumes: [{ name: "data", emptyDir: component === "sentinel" ? { sizeLimit: "1Mi" } : {} }],
  };
  return [
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: labels },
    },
    {
      apiVersion: "apps/v1",
      kind: "StatefulSet",
      metadata,
      spec: {
        replicas: 3,
        serviceName: metadata.name,
        podManagementPolicy: "Parallel",
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec },
      },
    },
  ];
}
