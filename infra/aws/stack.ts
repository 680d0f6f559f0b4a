import { tableDefinition } from "../../shared/adapters/aws/table.ts";
import { type FunctionName, functionNames } from "../../shared/model/event.ts";
import { timeoutMs } from "../../shared/model/limits.ts";
import { alarmTopic, errorAlarm, queueAlarms } from "./alarms.ts";
import { artifactOf, handlerOf } from "./bundle.ts";
import {
  attribute,
  commaSeparated,
  resource,
  type Resource,
  type Resources,
  type Text,
} from "./cloudformation.ts";
import { apiRateLimit, type OslsFunction, type StackFunction, stackFunctions } from "./functions.ts";
import { policiesOf } from "./policies.ts";
import { queueId, queuesOf, queueUrlPrefix } from "./queues.ts";
import { roleId, roleOf } from "./roles.ts";
import type { Settings } from "./settings.ts";

/** The two computed sections of serverless.yml. */
export interface Stack {
  functions: Record<string, OslsFunction>;
  resources: {
    Description: string;
    Resources: Resources;
    Outputs: Record<string, { Description: string; Value: Text }>;
    /** Changes to resources that osls makes. */
    extensions: Record<string, object>;
  };
}

export function stackOf(settings: Settings): Stack {
  const { stack } = settings;
  const all = stackFunctions(settings);
  const ofRoles = (name: string): Text => commaSeparated(all.map((one) => attribute(roleId(one.name), name)));
  const environment = {
    REKNIT_STACK: stack,
    REKNIT_TABLE: stack,
    REKNIT_QUEUE_URL_PREFIX: queueUrlPrefix(stack),
    REKNIT_OWN_ROLE_IDS: ofRoles("RoleId"),
    REKNIT_JOURNAL_DAYS: String(settings.journalDays),
  };
  const parts: Resources[] = [
    settings.existingTable ? {} : { Table: tableOf(stack) },
    ...functionNames.flatMap((name) => [queuesOf(name, stack), queueAlarms(name, stack, mappingId(name))]),
    ...all.flatMap((one) => [
      { [roleId(one.name)]: roleOf(one, settings), ...one.resources },
      errorAlarm(one.name, stack),
    ]),
    policiesOf(settings),
    alarmTopic(settings),
  ];
  const countEvents = { Properties: { MetricsConfig: { Metrics: ["EventCount"] } } };

  return {
    functions: Object.fromEntries(
      all.map((one) => [one.name, { environment, ...functionOf(one, settings) }]),
    ),
    resources: {
      Description: "Reknit: heals stateful clusters on Kubernetes",
      Resources: Object.fromEntries(parts.flatMap((part) => Object.entries(part))),
      Outputs: {
        TableName: { Description: "Locks, the journal and the sites", Value: stack },
        QueueUrlPrefix: { Description: "What each queue's URL starts with", Value: queueUrlPrefix(stack) },
        ForwarderPolicyArn: {
          Description: "Attach to a forwarder's role",
          Value: { Ref: "ForwarderPolicy" },
        },
        OperatorPolicyArn: { Description: "Attach to an operator's role", Value: { Ref: "OperatorPolicy" } },
        FunctionRoleArns: { Description: "Who a site's role must trust", Value: ofRoles("Arn") },
        AlarmTopicArn: { Description: "Subscribe a pager to this", Value: { Ref: "AlarmTopic" } },
      },
      extensions: {
        ...Object.fromEntries(functionNames.map((name) => [mappingId(name), countEvents])),
        ...apiRateLimit(settings),
      },
    },
  };
}

function functionOf({ name, description, osls }: StackFunction, settings: Settings): OslsFunction {
  const { stack, subnets, securityGroups } = settings;
  return {
    name: `${stack}-${name}`,
    description,
    handler: handlerOf(name),
    package: { artifact: artifactOf(name) },
    role: roleId(name),
    timeout: timeoutMs / 1000,
    memorySize: settings.memoryMb,
    logRetentionInDays: settings.logDays,
    ...(subnets.length > 0 && { vpc: { subnetIds: subnets, securityGroupIds: securityGroups } }),
    ...osls,
  };
}

function tableOf(TableName: string): Resource {
  const { Type, Properties } = resource("AWS::DynamoDB::Table", {
    TableName,
    ...tableDefinition,
    TimeToLiveSpecification: { AttributeName: "ttl", Enabled: true },
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  });
  // With plain Retain, a first deploy that fails would leave an empty table in the way of the second.
  return { Type, DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain", Properties };
}

/** The id that osls gives a queue's event source mapping. Packaging fails if that ever changes. */
function mappingId(name: FunctionName): string {
  const normalized = name.charAt(0).toUpperCase() + name.slice(1).replaceAll("-", "Dash");
  return `${normalized}EventSourceMappingSQS${queueId(name)}`;
}
