import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { KubeconfigServer } from "../../../kubernetes/kubeconfig.ts";
import type { SiteRecord } from "./record.ts";

/** Where a context's API server is. The context's credentials are not copied. */
export async function addressOf({ context, cluster }: KubeconfigServer): Promise<SiteRecord["server"]> {
  const { server, caData, caFile, tlsServerName, skipTLSVerify, proxyUrl } = cluster;
  if (skipTLSVerify)
    throw new Error(`Context "${context}" skips TLS checks. Pass --server and --certificate-authority.`);
  if (proxyUrl)
    throw new Error(`Context "${context}" goes through a proxy, and the functions cannot. Pass --server.`);
  const pem = caData ? Buffer.from(caData, "base64") : caFile ? await readFile(caFile) : undefined;
  return { url: server, ca: pem && certificatesIn(pem.toString()), tlsServerName };
}

/** Only the certificates, so that a key in the same file never reaches the table. */
export function certificatesIn(pem: string): string {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  try {
    return (blocks ?? [""]).map((block) => new X509Certificate(block).toString()).join("");
  } catch {
    throw new Error("The certificate authority must be one or more PEM certificates.");
  }
}
