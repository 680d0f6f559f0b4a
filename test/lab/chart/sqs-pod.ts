import { nodeImage } from "../images/catalog.ts";
import { labSource } from "../paths.ts";
import { programConfigMap } from "../sandbox/program.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const name = "sqs";
const port = 4566;

/** fauxqs as a pod, since no pod can reach this machine. Gives its URL for pods, and for this process. */
export async function startSqsPod(lab: Sandbox): Promise<{ inside: string; outside: string }> {
  const [program, image] = await Promise.all([
    programConfigMap(name, labSource("chart/sqs/main.ts")),
    lab.image(nodeImage),
  ]);
  const container = {
    name,
    image,
    command: ["node", "/program/main.mjs", String(port)],
    readinessProbe: { tcpSocket: { port }, periodSeconds: 1 },
    volumeMounts: [{ name, mountPath: "/program" }],
  };
  const spec = {
    terminationGracePeriodSeconds: 1,
    containers: [container],
    volumes: [{ name, configMap: { name } }],
  };
  await lab.apply([
    program,
    { apiVersion: "v1", kind: "Pod", metadata: { name, labels: { app: name } }, spec },
  ]);
  const [pod] = await lab.readyPods(`app=${name}`, 1);
  return {
    inside: `http://${pod?.ip}:${port}`,
    outside: `http://127.0.0.1:${await lab.forward(name, port)}`,
  };
}
