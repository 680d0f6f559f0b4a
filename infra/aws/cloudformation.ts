import type { AwsCfGetAtt, AwsCfJoin, AwsCfRef, AwsCfSub } from "osls";

/** Text, or a function such as `Fn::Sub` that CloudFormation turns into text. */
export type Text = string | AwsCfGetAtt | AwsCfJoin | AwsCfRef | AwsCfSub;

export interface Resource {
  Type: string;
  Properties: object;
  DeletionPolicy?: "RetainExceptOnCreate";
  UpdateReplacePolicy?: "Retain";
}

/** By logical id. */
export type Resources = Record<string, Resource>;

export function resource(Type: string, Properties: object): Resource {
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
