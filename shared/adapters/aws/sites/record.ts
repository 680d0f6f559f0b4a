import * as z from "zod";
import { dnsLabelSchema } from "../../../model/names.ts";

/** IAM never reuses an id, so a role that is deleted and made again is not trusted. A root user's id is the account's. */
export const uniqueIdSchema = z
  .string()
  .regex(
    /^((AROA|AIDA)[A-Z0-9]{12,124}|\d{12})$/,
    "must be a role's or a user's unique id, as AROA… or AIDA…",
  );

/** The functions may assume no other role. */
export const siteRoleSchema = z
  .string()
  .regex(
    /^arn:aws[a-z-]*:iam::\d{12}:role\/reknit-site-[\w+=,.@-]+$/,
    "must be the ARN of a role whose name starts with reknit-site-",
  );

export const eksNameSchema = z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/, "must be an EKS cluster's name");

export const serverUrlSchema = z
  .string()
  .max(2048)
  .regex(/^https:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/, "must be an https:// address, with no user or query")
  .refine((url) => URL.canParse(url), "must be a URL");

/** An IAM role or user. Only the id is compared: the ARN is for people. */
const principalSchema = z.object({ id: uniqueIdSchema, arn: z.string().optional() });
export type Principal = z.infer<typeof principalSchema>;

const credentialsSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("eks"), roleArn: siteRoleSchema, cluster: eksNameSchema }),
  z.object({ kind: z.literal("token"), secretName: z.string().min(1) }),
]);
export type SiteCredentials = z.infer<typeof credentialsSchema>;

/** A registered Kubernetes cluster. It says where the credentials are, and holds none. */
export const siteRecordSchema = z.object({
  version: z.literal(1),
  name: dnsLabelSchema,
  server: z.object({
    url: serverUrlSchema,
    /** PEM. Left out if a public authority signed the API server's certificate. */
    ca: z.string().max(300_000).optional(),
    tlsServerName: z.string().optional(),
  }),
  /** Where the chart grants its permissions. Empty means every namespace. */
  namespaces: z.array(dnsLabelSchema),
  /** What the forwarder sends as. */
  sender: principalSchema,
  /** Who else may send for the site, to redrive or replay. */
  operators: z.array(principalSchema),
  credentials: credentialsSchema,
  addedAt: z.iso.datetime(),
  /** When it got its name, by AWS's clock. Unlike `addedAt`, it outlasts `--replace`. */
  registeredAt: z.iso.datetime().optional(),
});
export type SiteRecord = z.infer<typeof siteRecordSchema>;

/** In epoch milliseconds. A site whose record does not say owns all that is stored under its name. */
export function registrationTime({ registeredAt }: SiteRecord): number {
  return registeredAt === undefined ? 0 : Date.parse(registeredAt);
}
