import { labSource } from "../paths.ts";
import { programConfigMap } from "../sandbox/program.ts";

export const serverPods = "app=sapp-ob-test";
export const zones = ["zone1", "zone2", "zone3"];

const app = "sapp-ob-test";

export function podName(zone: string): string {
  return `${app}-cn-${zone}-0`;
}

export function claimName(zone: string): string {
  return `${podName(zone)}-data-file`;
}

export function standInProgram(): Promise<object> {
  return programConfigMap("stand-in", labSource("oceanbase/stand-in/main.ts"));
}

export function statefulCluster(mode: "observe" | "heal"): object {
  return {
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "ob-test" },
    spec: { mode, oceanbase: { servers: { selector: { matchLabels: { app } } } } },
  };
}

export function serverClaim(zone: string): object {
  return {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: claimName(zone), labels: { app, subset: zone, index: "0" } },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
  };
}

/** A bare pod, named and labelled as in the bootstrap-loop incident. A `delayScale` of 1 is full time. */
export function serverPod(zone: string, image: string, delayScale = 0.05): object {
  const container = {
    name: "observer",
    image,
    command: ["node", "/app/main.mjs"],
    env: [
      { name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      { name: "DELAY_SCALE", value: String(delayScale) },
    ],
    ports: [
      { name: "cable", containerPort: 19_001 },
      { name: "mysql", containerPort: 2881 },
      { name: "rpc", containerPort: 2882 },
    ],
    readinessProbe: {
      httpGet: { path: "/api/ob/readiness", port: 19_001 },
      periodSeconds: 1,
      timeoutSeconds: 5,
    },
    volumeMounts: [
      { name: "data-file", mountPath: "/data" },
      { name: "program", mountPath: "/app" },
    ],
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: podName(zone), labels: { app, subset: zone, index: "0" } },
    spec: {
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      containers: [container],
      volumes: [
        { name: "data-file", persistentVolumeClaim: { claimName: claimName(zone) } },
        { name: "program", configMap: { name: "stand-in" } },
      ],
    },
  };
}
