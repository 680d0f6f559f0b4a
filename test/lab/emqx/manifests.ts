import { nodeImage } from "../images/catalog.ts";
import type { Image } from "../images/image.ts";
import { labSource } from "../paths.ts";
import { programConfigMap } from "../sandbox/program.ts";

/** The lab runs the stand-in on Node.js; any other cluster pulls the real broker. */
export const emqxImage: Image = { ...nodeImage, official: "emqx/emqx:5.8.9" };

export const apiKey = "emqx-operator-controller:lab-only-secret";
export const dataFolder = "/opt/emqx/data";
export const brokerLabels = { "apps.emqx.io/instance": "broker", "apps.emqx.io/db-role": "core" };

export interface Layout {
  namespace: string;
  image: string;
  standIn: boolean;
}

/** What the EMQX operator makes once, for a resource named `broker`. */
export async function brokerBase({ standIn }: Layout): Promise<object[]> {
  const program = labSource("emqx/stand-in/main.ts");
  return [
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "broker-headless" },
      spec: {
        clusterIP: "None",
        publishNotReadyAddresses: true,
        selector: brokerLabels,
        ports: [{ name: "erlang-dist", port: 4370 }],
      },
    },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "broker-bootstrap-api-key" },
      stringData: { bootstrap_api_key: apiKey },
    },
    ...(standIn ? [await programConfigMap("stand-in", program)] : []),
  ];
}

/** One revision's StatefulSet, `broker-core-<hash>`, as the operator lays it out. Each claim is 1 GiB. */
export function coreRevision(layout: Layout, hash: string, replicas: number): object {
  const labels = { ...brokerLabels, "apps.emqx.io/pod-template-hash": hash };
  const storage = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: `broker-core-${hash}`, labels },
    spec: {
      replicas,
      serviceName: "broker-headless",
      podManagementPolicy: "Parallel",
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: podSpec(layout) },
      volumeClaimTemplates: [{ metadata: { name: "broker-core-data" }, spec: storage }],
    },
  };
}

function podSpec({ namespace, image, standIn }: Layout): object {
  const service = `broker-headless.${namespace}.svc.cluster.local`;
  const settings = {
    EMQX_NODE__NAME: `emqx@$(POD_NAME).${service}`,
    EMQX_NODE__COOKIE: "lab-only-cookie",
    EMQX_CLUSTER__DISCOVERY_STRATEGY: "dns",
    EMQX_CLUSTER__DNS__NAME: service,
    EMQX_CLUSTER__DNS__RECORD_TYPE: "srv",
    EMQX_API_KEY__BOOTSTRAP_FILE: "/keys/bootstrap_api_key",
  };
  const container = {
    name: "emqx",
    image,
    ...(standIn && { command: ["node", "/app/main.mjs"] }),
    env: [
      { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      { name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      ...Object.entries(settings).map(([name, value]) => ({ name, value })),
    ],
    ports: [{ name: "dashboard", containerPort: 18_083 }],
    readinessProbe: { httpGet: { path: "/status", port: "dashboard" }, periodSeconds: 1, timeoutSeconds: 5 },
    volumeMounts: [
      { name: "broker-core-data", mountPath: dataFolder },
      { name: "keys", mountPath: "/keys" },
      ...(standIn ? [{ name: "app", mountPath: "/app" }] : []),
    ],
  };
  return {
    terminationGracePeriodSeconds: 5,
    automountServiceAccountToken: false,
    securityContext: { fsGroup: 1000 },
    containers: [container],
    volumes: [
      { name: "keys", secret: { secretName: "broker-bootstrap-api-key" } },
      ...(standIn ? [{ name: "app", configMap: { name: "stand-in" } }] : []),
    ],
  };
}
