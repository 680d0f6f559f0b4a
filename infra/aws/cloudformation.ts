import type { CloudWatchAlarmProperties } from "@awboost/cfn-resource-types/AWS-CloudWatch-Alarm";
import type { DynamoDBTableProperties } from "@awboost/cfn-resource-types/AWS-DynamoDB-Table";
import type { IAMManagedPolicyProperties } from "@awboost/cfn-resource-types/AWS-IAM-ManagedPolicy";
import type { IAMRoleProperties } from "@awboost/cfn-resource-types/AWS-IAM-Role";
import type { S3BucketPolicyProperties } from "@awboost/cfn-resource-types/AWS-S3-BucketPolicy";
import type { SNSSubscriptionProperties } from "@awboost/cfn-resource-types/AWS-SNS-Subscription";
import type { SNSTopicProperties } from "@awboost/cfn-resource-types/AWS-SNS-Topic";
import type { SQSQueueProperties } from "@awboost/cfn-resource-types/AWS-SQS-Queue";
import type { SQSQueuePolicyProperties } from "@awboost/cfn-resource-types/AWS-SQS-QueuePolicy";
import type { AwsCfGetAtt, AwsCfJoin, AwsCfRef, AwsCfSub } from "osls";

/** Text, or a function such as `Fn::Sub` that CloudFormation turns into text. */
export type Text = string | AwsCfGetAtt | AwsCfJoin | AwsCfRef | AwsCfSub;

/** The package generates these types from AWS's own schemas. Add a line to use another type of resource. */
interface Schemas {
  "AWS::CloudWatch::Alarm": CloudWatchAlarmProperties;
  "AWS::DynamoDB::Table": DynamoDBTableProperties;
  "AWS::IAM::ManagedPolicy": IAMManagedPolicyProperties;
  "AWS::IAM::Role": IAMRoleProperties;
  "AWS::S3::BucketPolicy": S3BucketPolicyProperties;
  "AWS::SNS::Subscription": SNSSubscriptionProperties;
  "AWS::SNS::Topic": SNSTopicProperties;
  "AWS::SQS::Queue": SQSQueueProperties;
  "AWS::SQS::QueuePolicy": SQSQueuePolicyProperties;
}

/** Wherever a schema takes any string, a template may put a function that gives one. Untyped JSON stays so. */
type WithFunctions<Value> = unknown extends Value
  ? Value
  : Value extends object
    ? { [Key in keyof Value]: WithFunctions<Value[Key]> }
    : string extends Value
      ? Text
      : Value;

export type PropertiesOf<Type extends keyof Schemas> = WithFunctions<Schemas[Type]>;

export interface Resource {
  Type: keyof Schemas;
  Properties: object;
  DeletionPolicy?: "RetainExceptOnCreate";
  UpdateReplacePolicy?: "Retain";
}

/** By logical id. */
export type Resources = Record<string, Resource>;

export function resource<Type extends keyof Schemas>(Type: Type, Properties: PropertiesOf<Type>): Resource {
  return { Type, Properties };
}

export function sub(text: string): Text {
  return { "Fn::Sub": text };
}

export function attribute(id: string, name: string): Text {
  return { "Fn::GetAtt": [id, name] };
}

export function commaSeparated(values: Text[]): Text {
  return { "Fn::Join": [",", values] };
}

/** Of something in the stack's own account and region. */
export function arn(service: string, path: string): Text {
  return sub(`arn:\${AWS::Partition}:${service}:\${AWS::Region}:\${AWS::AccountId}:${path}`);
}

/** `pod-deleted` and `Queue` make `PodDeletedQueue`. A resource whose id changes is replaced. */
export function logicalId(name: string, kind: string): string {
  return name.replaceAll(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase()) + kind;
}
