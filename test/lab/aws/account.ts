import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import * as z from "zod";

/** It is also the `SenderId` that fauxqs reports for every message. */
export const localAccountId = "000000000000";

export interface LocalAccount {
  url: string;
  /** By name. */
  secrets: Map<string, string>;
  /** The unique ids of the roles and users that exist, by ARN. */
  principals: Map<string, string>;
  stop(): Promise<void>;
}

interface Answer {
  status: number;
  type: string;
  body: string;
}

const secretCallSchema = z.object({
  SecretId: z.string().optional(),
  Name: z.string().optional(),
  SecretString: z.string().default(""),
});

/** The calls that Reknit makes to Secrets Manager (JSON 1.1), and to STS and IAM (Query). It checks no signature. */
export async function startLocalAccount(): Promise<LocalAccount> {
  const secrets = new Map<string, string>();
  const deleting = new Set<string>();
  const principals = new Map<string, string>();

  async function answer(request: IncomingMessage): Promise<Answer> {
    const body = await text(request);
    const target = request.headers["x-amz-target"];
    return typeof target === "string"
      ? secretsManager({ secrets, deleting }, target, secretCallSchema.parse(JSON.parse(body)))
      : identity(principals, new URLSearchParams(body));
  }

  const server = createServer((request, response) => {
    answer(request).then(
      ({ status, type, body }) => response.writeHead(status, { "content-type": type }).end(body),
      () => response.writeHead(400).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    secrets,
    principals,
    stop() {
      server.closeAllConnections();
      return promisify(server.close.bind(server))();
    },
  };
}

function secretsManager(
  { secrets, deleting }: { secrets: Map<string, string>; deleting: Set<string> },
  target: string,
  { SecretId = "", Name = SecretId, SecretString }: z.infer<typeof secretCallSchema>,
): Answer {
  const json = (status: number, body: object): Answer => ({
    status,
    type: "application/x-amz-json-1.1",
    body: JSON.stringify(body),
  });
  // A delete ends in the background. Here it lasts for one further call.
  if (deleting.delete(Name))
    return json(400, { __type: "InvalidRequestException", Message: "It is marked for deletion." });
  const exists = secrets.has(Name);
  const notFound = json(400, { __type: "ResourceNotFoundException", Message: "There is no such secret." });
  switch (target) {
    case "secretsmanager.GetSecretValue":
      return exists ? json(200, { Name, SecretString: secrets.get(Name) }) : notFound;
    case "secretsmanager.CreateSecret":
      if (exists) return json(400, { __type: "ResourceExistsException", Message: "It already exists." });
      secrets.set(Name, SecretString);
      return json(200, { Name });
    case "secretsmanager.PutSecretValue":
      if (!exists) return notFound;
      secrets.set(Name, SecretString);
      return json(200, { Name });
    case "secretsmanager.DeleteSecret":
      if (secrets.delete(Name)) deleting.add(Name);
      return json(200, { Name });
    default:
      return json(400, { __type: "UnknownOperationException" });
  }
}

function identity(principals: Map<string, string>, form: URLSearchParams): Answer {
  const action = form.get("Action") ?? "";
  const result = (body: Xml): Answer => xml(200, { [`${action}Response`]: { [`${action}Result`]: body } });
  const refusal = (status: number, Code: string, Message: string): Answer =>
    xml(status, { ErrorResponse: { Error: { Type: "Sender", Code, Message } } });

  if (action === "GetCallerIdentity")
    return result({ Account: localAccountId, Arn: `arn:aws:iam::${localAccountId}:root` });
  if (action === "AssumeRole") {
    if (!principals.has(form.get("RoleArn") ?? ""))
      return refusal(403, "AccessDenied", "The caller is not authorized to perform: sts:AssumeRole");
    const Expiration = new Date(
      Date.now() + Number(form.get("DurationSeconds") ?? 3600) * 1000,
    ).toISOString();
    const keys = { AccessKeyId: "ASIALOCAL", SecretAccessKey: "local", SessionToken: "local+session/token=" };
    return result({ Credentials: { ...keys, Expiration } });
  }
  if (action !== "GetRole" && action !== "GetUser") return refusal(400, "InvalidAction", "No such action.");

  const kind = action.slice("Get".length);
  const [Arn, id] =
    [...principals].find(
      ([arn]) => arn.includes(`:${kind.toLowerCase()}/`) && arn.endsWith(`/${form.get(`${kind}Name`)}`),
    ) ?? [];
  return Arn && id
    ? result({ [kind]: { Arn, [`${kind}Id`]: id } })
    : refusal(404, "NoSuchEntity", `The ${kind.toLowerCase()} cannot be found.`);
}

interface Xml {
  [element: string]: string | Xml;
}

function xml(status: number, document: Xml): Answer {
  const write = (node: string | Xml): string =>
    typeof node === "string"
      ? node
      : Object.entries(node)
          .map(([name, child]) => `<${name}>${write(child)}</${name}>`)
          .join("");
  return { status, type: "text/xml", body: write(document) };
}
