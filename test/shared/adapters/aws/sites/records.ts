import type { SiteRecord } from "../../../../../shared/adapters/aws/sites/record.ts";

export const forwarderId = "AROAFORWARDER00000001";

export function siteRecord(name = "paris", more: Partial<SiteRecord> = {}): SiteRecord {
  return {
    version: 1,
    name,
    server: { url: "https://127.0.0.1:9" },
    namespaces: [],
    sender: { id: forwarderId },
    operators: [],
    credentials: { kind: "token", secretName: `reknit/sites/${name}/token` },
    addedAt: "2026-01-01T00:00:00.000Z",
    ...more,
  };
}
