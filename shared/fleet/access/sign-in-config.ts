import * as z from "zod";
import { BadFile } from "../../base/bad-file.ts";
import { readSettingsFile, secretSettingsIn } from "../../base/files/settings.ts";
import type { TextFile } from "../../base/files/text.ts";
import { dnsLabelSchema } from "../../model/names.ts";
import { signInPaths } from "./sign-in-paths.ts";
import { mostSites, roleSchema } from "./token.ts";

const addressSchema = z
  .string()
  .max(500)
  .regex(
    /^(https:\/\/[^/@?#\s]+|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(\/[^?#\s]*)?$/,
    "must be an https:// address, or an http:// one on this machine, with no user or query",
  )
  .pipe(z.url());

const textSchema = z.string("must be text. Put a number in quotes").trim().min(1).max(1000);

const accessSchema = z.strictObject({
  group: textSchema,
  role: roleSchema,
  sites: z.union(
    [z.literal("*"), z.array(dnsLabelSchema).min(1).max(mostSites)],
    `must be "*", or a list of 1 to ${mostSites} sites`,
  ),
});
export type GroupAccess = z.infer<typeof accessSchema>;

const signInConfigSchema = z.strictObject({
  version: z.literal(1, "must be 1. To read a later one, upgrade Reknit").default(1),
  issuer: addressSchema,
  clientId: textSchema,
  clientSecret: textSchema.optional(),
  /** It is set here, and not read from a request, whose Host header anyone can choose. */
  dashboardUrl: addressSchema.refine((url) => URL.parse(url)?.pathname === "/", "must have no path"),
  scopes: z
    .array(z.string().regex(/^[!-~]{1,200}$/, "must be one scope"))
    .max(20)
    .default(["email", "profile"]),
  nameClaim: textSchema.default("email"),
  groupsClaim: textSchema.default("groups"),
  access: z.array(accessSchema).max(200),
});
export type SignInConfig = z.infer<typeof signInConfigSchema>;

export function callbackUrl({ dashboardUrl }: SignInConfig): URL {
  return new URL(signInPaths.callback, dashboardUrl);
}

export async function readSignInFile(path: string): Promise<SignInConfig> {
  return parseSignIn(await readSettingsFile(path));
}

export function parseSignIn(file: TextFile): SignInConfig {
  const config = secretSettingsIn(file, signInConfigSchema, "Put every setting in one.");
  if (!config) throw new BadFile({ file: file.name }, "it is empty.");
  return config;
}
