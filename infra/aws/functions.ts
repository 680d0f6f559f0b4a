import { type FunctionName, functionNames, routes } from "../../shared/model/event.ts";
import { apiFunction } from "./api.ts";
import type { Resources } from "./cloudformation.ts";
import { allow, allowOnItems, deadLettersArn, queueArn, reachSites, type Statement } from "./permissions.ts";
import type { Settings } from "./settings.ts";
import { raiseAlerts, sweepFunction } from "./sweep.ts";

/** One entry gives a function its zip, role, log group, environment and alarm on errors. */
export interface StackFunction {
  /** Its code is `functions/<name>.ts`. */
  name: string;
  description: string;
  /** What it may do, besides writing its own log. */
  may: Statement[];
  /** Further settings, as serverless.yml would have them: `events`, `url`, `timeout`. */
  osls: Record<string, unknown>;
  resources?: Resources;
}

export function stackFunctions(settings: Settings): StackFunction[] {
  return [
    ...functionNames.map((name) => queueFunction(name, settings)),
    apiFunction(settings),
    sweepFunction(settings),
  ];
}

function queueFunction(name: FunctionName, { stack, concurrency }: Settings): StackFunction {
  const sqs = {
    arn: queueArn(name),
    // With no batching window, the first event waits for no other.
    batchSize: 10,
    functionResponseType: "ReportBatchItemFailures",
    // Reserved concurrency would bound it by throttling, and each throttle takes a message nearer the dead letters.
    maximumConcurrency: concurrency,
  };
  return {
    name,
    description: `Reconciles a cluster on ${routes[name].type}`,
    may: [
      allow(
        "TakeEvents",
        ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
        [queueArn(name)],
      ),
      allow("SendRechecks", ["sqs:SendMessage"], [queueArn("cluster-changed")]),
      allow("SetAsideRefused", ["sqs:SendMessage"], [deadLettersArn(name)]),
      allowOnItems("HoldLocks", ["dynamodb:GetItem", "dynamodb:UpdateItem"], stack, ["lock#*"]),
      allowOnItems("WriteJournal", ["dynamodb:PutItem"], stack, ["journal#*", "journal-part#*"]),
      allowOnItems("RecordFleet", ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"], stack, [
        "fleet*",
      ]),
      ...raiseAlerts(stack),
      ...reachSites(stack),
    ],
    // Lambda would cut a chain of rechecks at about 16 hops. Reknit has its own limit.
    osls: { events: [{ sqs }], recursiveLoop: "Allow" },
  };
}
