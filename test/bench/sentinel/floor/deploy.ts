import { fileURLToPath } from "node:url";
import { nodeImage } from "../../../lab/images/catalog.ts";
import { programConfigMap } from "../../../lab/sandbox/program.ts";
import type { Sandbox } from "../../../lab/sandbox/sandbox.ts";

/** Runs the script in a pod, switched off. It sends `commands` to each new sentinel once it is switched on. */
export async function deployScript(lab: Sandbox, commands: string) {
  const container = {
    name: "floor",
    image: await lab.image(nodeImage),
    command: ["node", "/program/main.mjs"],
    env: [
      { name: "COMMANDS", value: commands },
      { name: "NODE_EXTRA_CA_CERTS", value: "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt" },
    ],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
    volumeMounts: [{ name: "program", mountPath: "/program" }],
  };
  const account = `--serviceaccount=${lab.namespace}:default`;
  await lab.kubectl("create", "role", "floor", "--verb=watch", "--resource=pods");
  await lab.kubectl("create", "rolebinding", "floor", "--role=floor", account);
  await lab.apply([
    await programConfigMap("floor", fileURLToPath(new URL("main.ts", import.meta.url))),
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "floor", labels: { app: "floor" } },
      spec: {
        terminationGracePeriodSeconds: 1,
        containers: [container],
        volumes: [{ name: "program", configMap: { name: "floor" } }],
      },
    },
  ]);
  await lab.readyPods("app=floor", 1);

  const url = `http://127.0.0.1:${await lab.forward("floor", 8080)}`;
  return async function switchOn(waitMs: number) {
    await fetch(`${url}/${waitMs}`);
    return () => fetch(`${url}/off`);
  };
}
