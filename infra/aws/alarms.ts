import type { FunctionName } from "../../shared/model/event.ts";
import { visibilityMs } from "../../shared/model/limits.ts";
import { attribute, logicalId, type PropertiesOf, resource, type Resources } from "./cloudformation.ts";
import { deadLettersId, queueId } from "./queues.ts";
import type { Settings } from "./settings.ts";

/** It fires when the metric is above `Threshold` for `EvaluationPeriods` minutes. */
type Alarm = Partial<PropertiesOf<"AWS::CloudWatch::Alarm">>;

/** It is not encrypted: CloudWatch cannot publish to a topic under SNS's own key. */
export function alarmTopic({ stack, alarmEmail }: Settings): Resources {
  return {
    AlarmTopic: resource("AWS::SNS::Topic", { TopicName: `${stack}-alarms` }),
    ...(alarmEmail && {
      AlarmEmail: resource("AWS::SNS::Subscription", {
        TopicArn: { Ref: "AlarmTopic" },
        Protocol: "email",
        Endpoint: alarmEmail,
      }),
    }),
  };
}

export function errorAlarm(name: string, stack: string): Resources {
  return alarm(stack, `${name}-errors`, {
    AlarmDescription: `${name} crashed or timed out. Read /aws/lambda/${stack}-${name}.`,
    Namespace: "AWS/Lambda",
    MetricName: "Errors",
    Dimensions: [{ Name: "FunctionName", Value: `${stack}-${name}` }],
    Statistic: "Sum",
  });
}

export function queueAlarms(name: FunctionName, stack: string, mappingId: string): Resources {
  return {
    ...alarm(stack, `${name}-dead-letters`, {
      AlarmDescription: `Events for ${name} were refused, or kept failing. List them with: reknit redrive`,
      ...sqsMetric("ApproximateNumberOfMessagesVisible", deadLettersId(name)),
    }),
    ...alarm(stack, `${name}-queue-age`, {
      AlarmDescription: `Events for ${name} are waiting, so healing is late. Is the function throttled or failing?`,
      ...sqsMetric("ApproximateAgeOfOldestMessage", queueId(name)),
      // A message that fails once is this old when it returns.
      Threshold: visibilityMs / 1000 + 60,
    }),
    // To Lambda, an invocation that reports failed messages has succeeded, so `Errors` misses them.
    ...alarm(stack, `${name}-failed-events`, {
      AlarmDescription: `${name} keeps failing events. Is the table down? Read /aws/lambda/${stack}-${name}.`,
      Namespace: "AWS/Lambda",
      MetricName: "FailedInvokeEventCount",
      Dimensions: [{ Name: "EventSourceMappingUUID", Value: { Ref: mappingId } }],
      Statistic: "Sum",
      EvaluationPeriods: 3,
    }),
  };
}

function sqsMetric(MetricName: string, id: string): Alarm {
  const Dimensions = [{ Name: "QueueName", Value: attribute(id, "QueueName") }];
  return { Namespace: "AWS/SQS", MetricName, Dimensions, Statistic: "Maximum" };
}

function alarm(stack: string, name: string, properties: Alarm): Resources {
  return {
    [logicalId(name, "Alarm")]: resource("AWS::CloudWatch::Alarm", {
      AlarmName: `${stack}-${name}`,
      Period: 60,
      EvaluationPeriods: 1,
      ComparisonOperator: "GreaterThanThreshold",
      Threshold: 0,
      // An idle queue or function reports nothing.
      TreatMissingData: "notBreaching",
      AlarmActions: [{ Ref: "AlarmTopic" }],
      ...properties,
    }),
  };
}
