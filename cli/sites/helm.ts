import type { SiteRecord } from "../../shared/adapters/aws/sites/record.ts";

export interface Install {
  region: string;
  queueUrlPrefix: string;
  image?: { repository: string; tag?: string };
  irsa?: boolean;
}

/** The Secret for a forwarder that signs in to AWS with keys. */
export const keysSecret = "reknit-aws";

export function usesKeys({ sender }: SiteRecord): boolean {
  return !sender.id.startsWith("AROA");
}

/** The words of the command, as a shell takes them, in groups that belong on one line. */
export function helmInstall(site: SiteRecord, install: Install): string[] {
  const { region, queueUrlPrefix, image, irsa } = install;
  const values = {
    mode: "forwarder",
    site: site.name,
    namespaces: site.namespaces.length > 0 ? `{${site.namespaces.join()}}` : undefined,
    "image.repository": image?.repository ?? "YOUR_REGISTRY/reknit",
    "image.tag": image?.tag,
    "aws.region": region,
    "aws.queueUrlPrefix": queueUrlPrefix,
    // Helm ends a value at a bare comma.
    "aws.roleArn": irsa ? site.sender.arn?.replaceAll(",", "\\,") : undefined,
    "aws.existingSecret": usesKeys(site) ? keysSecret : undefined,
  };
  return [
    "helm install reknit infra/chart -n reknit --create-namespace",
    // With --set, a site named 2024 would become a number.
    ...Object.entries(values).flatMap(([key, value]) =>
      value === undefined ? [] : `--set-string ${quoted(`${key}=${value}`)}`,
    ),
    ...(site.credentials.kind === "token" ? ["--set reconciler.createToken=true"] : []),
  ];
}

function quoted(word: string): string {
  return /^[\w.:/=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
