import * as z from "zod";
import { portSchema } from "../../model/pod-group.ts";

// The agent pastes these into a shell command unescaped, so only what is inert there gets through.

export const wordSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][-_A-Za-z0-9]{0,127}$/,
    "must be at most 128 letters, digits, dashes and underscores, starting with a letter or a digit",
  );

export const parameterNameSchema = z
  .string()
  .regex(/^[_a-z][_a-z0-9]{0,127}$/, "must be lower-case letters, digits and underscores");

export const parameterValueSchema = z
  .string()
  .regex(/^[-_.:/%A-Za-z0-9]{1,256}$/, "must be letters, digits and any of - _ . : / %");

export const hostSchema = z.ipv4();

export const endpointSchema = z.object({ host: hostSchema, port: portSchema });
export type Endpoint = z.infer<typeof endpointSchema>;

/** The cluster knows a server only by this address. */
export function formatAddress({ host, port }: Endpoint): string {
  return `${host}:${port}`;
}
