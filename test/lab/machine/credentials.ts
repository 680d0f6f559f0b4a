import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { dump } from "js-yaml";
import { LAB_CONTEXT } from "../cluster.ts";
import { kubernetesProgram } from "../tools.ts";

const API_PORT_INSIDE = 6443;

/**
 * One self-signed certificate is the API server's, its own authority, and its client certificate towards
 * the kubelet. The key also signs service-account tokens. That is fine for a lab and nowhere else.
 */
export async function writeCredentials(folder: string, relayPort: number): Promise<void> {
  const openssl = await kubernetesProgram("openssl");
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "tls.key"];
  await execa({ cwd: folder })`${openssl} req -x509 -config certificate.cnf -days 365 ${key} -out tls.crt`;

  const authority = await readFile(join(folder, "tls.crt"), "base64");
  const token = randomBytes(16).toString("hex");
  const kubeconfig = (port: number): string =>
    dump({
      apiVersion: "v1",
      kind: "Config",
      clusters: [
        {
          name: "lab",
          cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority-data": authority },
        },
      ],
      users: [{ name: "admin", user: { token } }],
      contexts: [{ name: LAB_CONTEXT, context: { cluster: "lab", user: "admin" } }],
      "current-context": LAB_CONTEXT,
    });

  const ownerOnly = { mode: 0o600 };
  await writeFile(join(folder, "tokens.csv"), `${token},admin,admin,system:masters\n`, ownerOnly);
  await writeFile(join(folder, "kubeconfig"), kubeconfig(relayPort), ownerOnly);
  await writeFile(join(folder, "kubeconfig.inside"), kubeconfig(API_PORT_INSIDE), ownerOnly);
}
