import * as z from "zod";

/** fauxqs's own. */
export const localAccount = { id: "000000000000", region: "us-east-1" };

export const templateSchema = z.object({
  Resources: z.record(
    z.string(),
    z.looseObject({ Type: z.string(), Properties: z.record(z.string(), z.unknown()).default({}) }),
  ),
  Outputs: z.record(z.string(), z.object({ Value: z.unknown() })),
});
export type Template = z.infer<typeof templateSchema>;

const pseudoParameters: Record<string, string> = {
  "AWS::Partition": "aws",
  "AWS::Region": localAccount.region,
  "AWS::AccountId": localAccount.id,
  "AWS::URLSuffix": "amazonaws.com",
};

const intrinsicSchema = z.union([
  z.strictObject({ Ref: z.string() }),
  z.strictObject({ "Fn::Sub": z.string() }),
  z.strictObject({ "Fn::GetAtt": z.tuple([z.string(), z.string()]) }),
  z.strictObject({ "Fn::Join": z.tuple([z.string(), z.array(z.unknown())]) }),
]);

/** A part of the template, as it would be once deployed to the local account. */
export function resolved(template: Pick<Template, "Resources">, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => resolved(template, item));
  if (typeof value !== "object" || value === null) return value;
  // A parse that fails is slow, and most objects are no call.
  const isCall = /^(Ref$|Fn::)/.test(Object.keys(value)[0] ?? "");
  const call = isCall ? intrinsicSchema.safeParse(value).data : undefined;
  if (!call)
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolved(template, item)]));
  if ("Ref" in call) return lookUp(template, call.Ref);
  if ("Fn::GetAtt" in call) return lookUp(template, call["Fn::GetAtt"].join("."));
  if ("Fn::Sub" in call)
    return call["Fn::Sub"].replaceAll(/\$\{(.+?)\}/g, (_, name: string) => lookUp(template, name));
  const [separator, items] = call["Fn::Join"];
  return items.map((item) => resolved(template, item)).join(separator);
}

/** What nothing local depends on keeps its name. */
function lookUp(template: Pick<Template, "Resources">, name: string): string {
  const [id = "", attribute] = name.split(".");
  const resource = template.Resources[id];
  if (!resource) return pseudoParameters[name] ?? name;
  const property = (key: string): string => String(resolved(template, resource.Properties[key]));
  switch (`${resource.Type}.${attribute}`) {
    case "AWS::SQS::Queue.Arn":
      return `arn:aws:sqs:${localAccount.region}:${localAccount.id}:${property("QueueName")}`;
    case "AWS::SQS::Queue.QueueName":
      return property("QueueName");
    case "AWS::IAM::Role.Arn":
      return `arn:aws:iam::${localAccount.id}:role/${property("RoleName")}`;
    case "AWS::IAM::Role.RoleId":
      return `AROA${id.toUpperCase()}`;
    default:
      return name;
  }
}
