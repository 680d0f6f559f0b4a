import type { FunctionName } from "../../shared/model/event.ts";
import { maxReceives, visibilityMs } from "../../shared/model/limits.ts";
import {
  attribute,
  logicalId,
  type PropertiesOf,
  resource,
  type Resource,
  type Resources,
  sub,
  type Text,
} from "./cloudformation.ts";

const day = 86_400;

export function queueId(name: FunctionName): string {
  return logicalId(name, "Queue");
}

export function deadLettersId(name: FunctionName): string {
  return logicalId(name, "DeadLetters");
}

export function queueUrlPrefix(stack: string): Text {
  return sub(`https://sqs.\${AWS::Region}.\${AWS::URLSuffix}/\${AWS::AccountId}/${stack}-`);
}

export function queuesOf(name: FunctionName, stack: string): Resources {
  return {
    [queueId(name)]: queue({
      QueueName: `${stack}-${name}`,
      VisibilityTimeout: visibilityMs / 1000,
      MessageRetentionPeriod: 4 * day,
      RedrivePolicy: {
        deadLetterTargetArn: attribute(deadLettersId(name), "Arn"),
        maxReceiveCount: maxReceives,
      },
    }),
    // A dead letter's age counts from when it was first sent, so this must be the longer period.
    [deadLettersId(name)]: queue({ QueueName: `${stack}-${name}-dlq`, MessageRetentionPeriod: 14 * day }),
  };
}

/** With SQS's own key, a sender needs no KMS permission, even from another account. */
export function queue(properties: PropertiesOf<"AWS::SQS::Queue">): Resource {
  return resource("AWS::SQS::Queue", { ...properties, SqsManagedSseEnabled: true });
}
