import { arn, logicalId, resource, type Resource, sub } from "./cloudformation.ts";
import type { StackFunction } from "./functions.ts";
import { allow, policyOf, type Statement } from "./permissions.ts";
import type { Settings } from "./settings.ts";

const networkActions = [
  "ec2:CreateNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:DeleteNetworkInterface",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

/** Lambda needs these on every resource. Only the function's own calls carry its ARN, so its code is denied them. */
const joinVpc: Statement[] = [
  allow("JoinVpc", networkActions, ["*"]),
  {
    ...allow("KeepCodeOffVpc", networkActions, ["*"]),
    Effect: "Deny",
    Condition: { ArnLike: { "lambda:SourceFunctionArn": arn("lambda", "function:*") } },
  },
];

export function roleId(name: string): string {
  return logicalId(name, "Role");
}

/** A role must not refer to a function. Each function's environment refers to every role, so that would be a cycle. */
export function roleOf({ name, may }: StackFunction, { stack, subnets }: Settings): Resource {
  const logs = arn("logs", `log-group:/aws/lambda/${stack}-${name}:*`);
  const statements = [
    allow("WriteLog", ["logs:CreateLogStream", "logs:PutLogEvents"], [logs]),
    ...may,
    ...(subnets.length > 0 ? joinVpc : []),
  ];
  return resource("AWS::IAM::Role", {
    // IAM's names are shared by all regions.
    RoleName: sub(`${stack}-${name}-\${AWS::Region}`),
    AssumeRolePolicyDocument: {
      Version: "2012-10-17",
      Statement: [
        { Effect: "Allow", Principal: { Service: "lambda.amazonaws.com" }, Action: ["sts:AssumeRole"] },
      ],
    },
    Policies: [{ PolicyName: name, PolicyDocument: policyOf(statements) }],
  });
}
