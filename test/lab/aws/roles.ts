import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";
import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { SQSClient } from "@aws-sdk/client-sqs";
import yaml from "js-yaml";
import * as z from "zod";
import { roleId } from "../../../infra/aws/roles.ts";
import { readSettings } from "../../../infra/aws/settings.ts";
import { stackOf } from "../../../infra/aws/stack.ts";
import { labSource } from "../paths.ts";
import { accessOf, allows, describeDenial, type Grant, statementsOf } from "./iam.ts";
import { templateSchema } from "./template.ts";

const running = new AsyncLocalStorage<string>();
const roles = new Map<string, Grant[]>();

/** The stack's own resources, as serverless.yml and these `--param` flags would have them. */
export function stackWith(...flags: string[]): z.infer<typeof templateSchema> {
  const file = readFileSync(labSource("../../serverless.yml"), "utf8");
  const { params } = z.object({ params: z.unknown() }).parse(yaml.load(file));
  return templateSchema.parse(stackOf(readSettings({ stage: "prod", params, flags })).resources);
}

/** Whatever `work` asks of a guarded client, it asks as that function of the stack. */
export function asFunction<Result>(name: string, work: () => Result): Result {
  return running.run(name, work);
}

/** Refuses a function the calls that its role would be refused, so that every test is also a test of the roles. */
export function guardByRole(clients: { sqs: SQSClient; dynamodb: DynamoDBClient }, denied: string[]): void {
  const guard =
    (service: string) =>
    <Args extends { input: unknown }, Result>(
      next: (args: Args) => Result,
      context: { commandName?: string },
    ) =>
    (args: Args): Result => {
      const caller = running.getStore();
      if (caller === undefined) return next(args);
      const access = accessOf(service, context.commandName?.replace(/Command$/, "") ?? "", args.input);
      if (allows(roleOf(caller), access)) return next(args);
      denied.push(describeDenial(caller, access));
      throw new Error(denied.at(-1));
    };
  clients.sqs.middlewareStack.add(guard("sqs"), { step: "initialize" });
  clients.dynamodb.middlewareStack.add(guard("dynamodb"), { step: "initialize" });
}

function roleOf(name: string): Grant[] {
  const role = roles.get(name) ?? statementsOf(stackWith(), roleId(name));
  roles.set(name, role);
  return role;
}
