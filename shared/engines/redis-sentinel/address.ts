import * as z from "zod";

export const addressSchema = z.object({ host: z.string(), port: z.int() });
export type Address = z.infer<typeof addressSchema>;

/** What a fresh pod follows or monitors until it is given a real master. */
export function isPlaceholder({ host }: Address): boolean {
  return ["127.0.0.1", "0.0.0.0", "localhost", "::1"].includes(host);
}

export function sameAddress(a: Address, b: Address): boolean {
  return a.host === b.host && a.port === b.port;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
