import * as z from "zod";
import { durationSchema, milliseconds } from "../../base/duration.ts";
import { dnsLabelSchema } from "../../model/names.ts";
import { severitySchema } from "./alert.ts";

const urlSchema = z.url({ protocol: /^https?$/, error: "must be an http:// or https:// address" }).max(2000);

/** `sites: paris` means `sites: [paris]`. */
function oneOrMore<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(item).min(1));
}

const routed = {
  name: dnsLabelSchema,
  sites: oneOrMore(
    z.string().regex(/^([a-z0-9][-a-z0-9]*\*?|\*)$/, "must be a site's name, or the start of one and *"),
  ).optional(),
  severities: oneOrMore(severitySchema).default(["critical", "warning"]),
};

const headers = z
  .record(
    z.string().regex(/^[\w-]+$/),
    z
      .string()
      .trim()
      .regex(/^[ -~]*$/, "must be one line of ASCII"),
  )
  .optional();

const sinkSchema = z.discriminatedUnion("type", [
  z.strictObject({ ...routed, type: z.literal("slack"), url: urlSchema }),
  z.strictObject({
    ...routed,
    type: z.literal("pagerduty"),
    routingKey: z.string().trim().length(32, "must be the 32 characters of an Events API v2 integration key"),
    url: urlSchema.default("https://events.pagerduty.com/v2/enqueue"),
    // A warning is no reason to wake someone.
    severities: oneOrMore(severitySchema).default(["critical"]),
  }),
  z.strictObject({ ...routed, type: z.literal("alertmanager"), url: urlSchema, headers }),
  z.strictObject({
    ...routed,
    type: z.literal("webhook"),
    url: urlSchema,
    headers,
    secret: z
      .string()
      .trim()
      .regex(
        /^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/,
        "must be at least 24 bytes in base64, as from: openssl rand -base64 32",
      ),
  }),
]);
export type Sink = z.infer<typeof sinkSchema>;
export type SinkOf<Type> = Extract<Sink, { type: Type }>;

const alertDelaySchema = durationSchema.refine((text) => milliseconds(text) >= 60_000, "must be at least 1m");

export const alertsConfigSchema = z.strictObject({
  version: z.literal(1, "must be 1. To read a later one, upgrade Reknit").default(1),
  dashboardUrl: urlSchema
    .regex(/^[^@?#|<>\s]+$/, "must have no user, query or fragment")
    .max(500)
    .optional(),
  silentAfter: alertDelaySchema.default("2m"),
  unreachableAfter: alertDelaySchema.default("2m"),
  stuckAfter: alertDelaySchema.default("15m"),
  sinks: z
    .array(sinkSchema)
    .max(100)
    .refine(
      (all) => new Set(all.map(({ name }) => name)).size === all.length,
      "two sinks have the same name",
    ),
});
export type AlertsConfig = z.infer<typeof alertsConfigSchema>;

export const noSinks: AlertsConfig = alertsConfigSchema.parse({ sinks: [] });
