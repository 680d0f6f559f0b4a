import * as z from "zod";
import { localAccount, resolved, type Template } from "./template.ts";

const here = `${localAccount.region}:${localAccount.id}`;

/** What IAM is asked about one call. */
export interface Access {
  action: string;
  resource: string;
  /** The `pk` of a DynamoDB item or query. */
  leadingKey?: string;
}

const statementSchema = z.object({
  Sid: z.string(),
  Effect: z.enum(["Allow", "Deny"]),
  Action: z.array(z.string()),
  Resource: z.array(z.string()),
  Condition: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
});
export type Grant = z.infer<typeof statementSchema>;

const policySchema = z.object({ PolicyDocument: z.object({ Statement: z.array(statementSchema) }) });

/** The statements of a role or a managed policy, by its logical id. */
export function statementsOf(template: Pick<Template, "Resources">, id: string): Grant[] {
  const properties = template.Resources[id]?.Properties;
  const policies = resolved(template, properties?.["Policies"] ?? [properties]);
  return policySchema
    .array()
    .parse(policies)
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

/** IAM's rule, for what the stack uses. Any other condition never allows, and always denies. */
export function allows(statements: Grant[], { action, resource, leadingKey }: Access): boolean {
  const matching = statements.filter(
    ({ Action, Resource }) =>
      Action.includes(action) && Resource.some((pattern) => isLike(resource, pattern)),
  );
  const holds = ({ Condition }: Grant): boolean =>
    Object.entries(Condition).every(([operator, { "dynamodb:LeadingKeys": patterns }]) => {
      if (operator !== "ForAllValues:StringLike" || !Array.isArray(patterns)) return false;
      // As in IAM, "for all" is true of a call that names no key.
      return leadingKey === undefined || patterns.some((pattern) => isLike(leadingKey, String(pattern)));
    });
  return matching.every(({ Effect }) => Effect === "Allow") && matching.some(holds);
}

function isLike(text: string, pattern: string): boolean {
  const parts = pattern.split("*").map((part) => part.replaceAll(/\W/g, String.raw`\$&`));
  return new RegExp(`^${parts.join(".*")}$`).test(text);
}

const keyedSchema = z.record(z.string(), z.object({ S: z.string().optional() })).optional();
const inputSchema = z.object({
  QueueUrl: z.string().default(""),
  TableName: z.string().default(""),
  IndexName: z.string().optional(),
  Key: keyedSchema,
  Item: keyedSchema,
  ExpressionAttributeValues: keyedSchema,
  SecretId: z.string().optional(),
  Name: z.string().default(""),
  RoleArn: z.string().default("*"),
});

/** From the service's signing name, the operation, and its input. */
export function accessOf(service: string, operation: string, input: unknown): Access {
  const call = inputSchema.parse(input);
  const action = `${service}:${operation}`;
  switch (service) {
    case "sqs":
      // A batch has no permission of its own.
      return {
        action: action.replace(/Batch$/, ""),
        resource: `arn:aws:sqs:${here}:${call.QueueUrl.split("/").at(-1)}`,
      };
    case "dynamodb":
      return {
        action,
        resource: `arn:aws:dynamodb:${here}:table/${call.TableName}${call.IndexName ? `/index/${call.IndexName}` : ""}`,
        leadingKey: ((call.Key ?? call.Item)?.["pk"] ?? call.ExpressionAttributeValues?.[":pk"])?.S,
      };
    case "secretsmanager":
      // A secret's ARN ends in six random characters.
      return {
        action,
        resource: `arn:aws:secretsmanager:${here}:secret:${call.SecretId ?? call.Name}-a1B2c3`,
      };
    default:
      return { action, resource: call.RoleArn };
  }
}

export function describeDenial(caller: string, { action, resource, leadingKey }: Access): string {
  return `${caller} may not ${action} on ${resource}${leadingKey ? ` (${leadingKey})` : ""}. Its role is in infra/aws/functions.ts.`;
}
