export const port = 27_017;
export const password = "it's a \\ s@cret:/";

const labels = { app: "db" };

export interface Layout {
  image: string;
  name?: string;
  replicas?: number;
  serviceName?: string;
  /** Without one, there are no logins. */
  hasKeyFile?: boolean;
  certificate?: { key: string; cert: string };
  /** Shell commands to run before the server. */
  before?: string;
  /** The server's last flags. */
  flags?: string;
}

/** These make the server small and quick to stop, and let a test stop its replication. */
const labFlags = [
  "--dbpath /data --bind_ip_all --nounixsocket --quiet --wiredTigerCacheSizeGB 0.25",
  "--setParameter shutdownTimeoutMillisForSignaledShutdown=500",
  "--setParameter diagnosticDataCollectionEnabled=false",
  "--setParameter enableTestCommands=1",
];

/** A StatefulSet of blank servers for the set rs0. There is no Service. */
export function mongodbStatefulSet(layout: Layout): object {
  const {
    image,
    name = "db",
    replicas = 3,
    serviceName = "db",
    hasKeyFile = true,
    before = "",
    flags = "",
  } = layout;
  const security = [
    ...(hasKeyFile ? ["--keyFile /tmp/key"] : []),
    ...(layout.certificate
      ? ["--tlsMode requireTLS --tlsCertificateKeyFile /tmp/tls.pem --tlsCAFile /secret/ca.crt"]
      : []),
  ];
  // The server is the shell's child, since nothing in a container can kill its first process.
  const script = `
trap 'kill $server; wait $server; exit' TERM
umask 077
cat /secret/key > /tmp/key
cat /secret/tls.* > /tmp/tls.pem 2> /dev/null
${before}
mongod --replSet rs0 ${[...labFlags, ...security].join(" ")} ${flags} &
server=$!
wait $server
`;
  const container = {
    name: "mongod",
    image,
    command: ["sh", "-c", script],
    ports: [{ name: "mongodb", containerPort: port }],
    readinessProbe: { tcpSocket: { port }, periodSeconds: 1 },
    volumeMounts: [
      { name: "data", mountPath: "/data" },
      { name: "secret", mountPath: "/secret" },
    ],
  };
  const podSpec = {
    terminationGracePeriodSeconds: 5,
    automountServiceAccountToken: false,
    securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 },
    containers: [container],
    volumes: [{ name: "secret", secret: { secretName: "db" } }],
  };
  const own = { ...labels, workload: name };
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name },
    spec: {
      replicas,
      serviceName,
      podManagementPolicy: "Parallel",
      updateStrategy: { type: "OnDelete" },
      selector: { matchLabels: own },
      template: { metadata: { labels: own }, spec: podSpec },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
    },
  };
}

export function mongodbSecret({ certificate }: Layout): object {
  const tls = certificate && {
    "ca.crt": certificate.cert,
    "tls.crt": `${certificate.cert}\n`,
    "tls.key": certificate.key,
  };
  const stringData = { password, key: "theKeyThatMembersShare", ...tls };
  return { apiVersion: "v1", kind: "Secret", metadata: { name: "db" }, stringData };
}

export function mongodbStatefulCluster({ hasKeyFile = true, certificate }: Layout): object {
  const members = {
    selector: { matchLabels: labels },
    ...(hasKeyFile && { credentials: { secret: "db" } }),
    ...(certificate && { tls: { secret: "db" } }),
  };
  return {
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "db" },
    spec: { mode: "heal", mongodb: { members, ...(hasKeyFile && { setName: "rs0" }) } },
  };
}
