import type { TokenRecord, TokenStore } from "../../fleet/access/token.ts";

export function memoryTokens(): TokenStore {
  const records = new Map<string, TokenRecord>();
  return {
    get: async (id) => records.get(id),
    put: async (record) => void records.set(record.id, record),
    list: async () => [...records.values()],
  };
}
