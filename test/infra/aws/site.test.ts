import { readFileSync } from "node:fs";
import yaml from "js-yaml";
import { expect, test } from "vitest";

const { Parameters } = yaml.load(
  readFileSync(new URL("../../../infra/aws/site.yml", import.meta.url), "utf8"),
);
const role = "arn:aws:iam::111122223333:role/on-call";
const sso = "arn:aws:iam::111122223333:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0a1b";

// IAM takes any text in a condition, so a wrong ARN would deploy, and never match.
test.each(["CheckerArns", "FunctionRoleArns"])("%s takes only what aws:PrincipalArn can be", (name) => {
  const takes = (text: string) => new RegExp(`^(${Parameters[name].AllowedPattern ?? ".*"})$`).test(text);
  const good = ["", role, `${sso},arn:aws-us-gov:iam::111122223333:user/a.b@example.com`];
  const bad = ["arn:aws:sts::111122223333:assumed-role/on-call/me", `${role}, ${sso}`, `${role},`, "None"];

  expect([...good, ...bad].filter(takes)).toEqual(good);
});
