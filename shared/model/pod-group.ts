import * as z from "zod";
import { objectNameSchema } from "./names.ts";
import { selectorSchema } from "./selector.ts";

const secretKeySchema = z
  .string()
  .max(253)
  .regex(/^[-._a-zA-Z0-9]+$/, "must be a key of a Secret");

export const portSchema = z.int().min(1).max(65_535);

const oneUsername = "give username or usernameKey, not both";

export const credentialsSchema = z
  .strictObject({
    secret: objectNameSchema.describe("A Secret in the same namespace."),
    passwordKey: secretKeySchema.default("password").describe("The Secret's key that holds the password."),
    username: z.string().min(1).max(256).optional().describe("The user to log in as."),
    usernameKey: secretKeySchema.optional().describe("The Secret's key that holds the user."),
  })
  .refine(({ username, usernameKey }) => username === undefined || usernameKey === undefined, oneUsername)
  .meta({
    description: "How to log in.",
    "x-kubernetes-validations": [
      { rule: "!(has(self.username) && has(self.usernameKey))", message: oneUsername },
    ],
  });
export type CredentialsSpec = z.infer<typeof credentialsSchema>;

const tlsSchema = z
  .strictObject({
    secret: objectNameSchema
      .optional()
      .describe("A Secret with the CA, and with a client certificate if the server asks for one."),
    caKey: secretKeySchema.default("ca.crt").describe("The Secret's key that holds the CA."),
    certKey: secretKeySchema
      .default("tls.crt")
      .describe("The Secret's key that holds the client certificate, if any."),
    keyKey: secretKeySchema
      .default("tls.key")
      .describe("The Secret's key that holds the client's private key, if any."),
    serverName: objectNameSchema
      .optional()
      .describe("A name that the server's certificate must carry. Without it, only the CA is checked."),
    insecureSkipVerify: z.boolean().default(false).describe("Accept any server certificate."),
  })
  .describe("Speak TLS to these pods.");
export type TlsSpec = z.infer<typeof tlsSchema>;

/** Engines extend this for each kind of pod that they look after. */
export const podGroupSchema = z.strictObject({
  selector: selectorSchema,
  port: portSchema.optional().describe("The server's port, if not the usual one."),
  tls: tlsSchema.optional(),
  credentials: credentialsSchema.optional(),
});
export type PodGroup = z.infer<typeof podGroupSchema>;
