import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import * as z from "zod";
import { type Access, accessOf } from "./iam.ts";

/** By signing name, the variable that says where a service is. */
const endpoints: Record<string, string> = {
  sqs: "AWS_ENDPOINT_URL_SQS",
  dynamodb: "AWS_ENDPOINT_URL_DYNAMODB",
  secretsmanager: "AWS_ENDPOINT_URL_SECRETS_MANAGER",
  sts: "AWS_ENDPOINT_URL_STS",
};

/**
 * `lost-request` and `unanswered` never reach the service. With `lost-reply` and `stalled-reply`, it has done the work.
 * A lost one ends in a reset, which the SDK takes for a timeout, so that no test need wait for one.
 */
export type Fault =
  | "denied"
  | "throttled"
  | "partly-failed"
  | "lost-request"
  | "lost-reply"
  | "unanswered"
  | "stalled-reply";

export interface AwsCall {
  /** The access key that signed it. */
  caller: string;
  service: string;
  operation: string;
  access: Access;
  body: string;
}

export interface Gateway {
  url: string;
  /** Points another process here. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** A proxy before the local services that `env` names. It shows each call to `judge`, who may choose a fault for it. */
export async function startGateway(
  env: Record<string, string>,
  judge: (call: AwsCall) => Fault | undefined,
  onReply?: (call: AwsCall, body: string) => void,
): Promise<Gateway> {
  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = callOf(request, await text(request));
    const fault = judge(call);
    if (fault === "unanswered") return;
    if (fault === "lost-request") return void response.destroy();
    const reply = await replyTo(call, fault, (body) =>
      pass(env[endpoints[call.service] ?? ""], request, body),
    );
    onReply?.(call, reply.body);
    if (fault === "lost-reply") return void response.destroy();
    response.writeHead(reply.status, reply.headers);
    if (fault === "stalled-reply") response.write(reply.body.slice(0, 1));
    else response.end(reply.body);
  }

  const server = createServer((request, response) => {
    serve(request, response).catch(() => response.destroy());
  });
  // An idle connection that the server closes just as it is reused would fail a call.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    env: Object.fromEntries(Object.values(endpoints).map((name) => [name, url])),
    stop() {
      server.closeAllConnections();
      return promisify(server.close.bind(server))();
    },
  };
}

function callOf({ headers }: IncomingMessage, body: string): AwsCall {
  const [caller = "", , , service = ""] =
    /Credential=([^,]+)/.exec(headers.authorization ?? "")?.[1]?.split("/") ?? [];
  const target = headers["x-amz-target"]?.toString().split(".")[1];
  const form = new URLSearchParams(body);
  const operation = target ?? form.get("Action") ?? "";
  const access = accessOf(service, operation, target ? JSON.parse(body) : Object.fromEntries(form));
  return { caller, service, operation, access, body };
}

async function pass(endpoint: string | undefined, request: IncomingMessage, body: string): Promise<Reply> {
  const kept = /^(authorization|content-type|x-amzn?-.*)$/;
  const pick = (headers: [string, unknown][]): Record<string, string> =>
    Object.fromEntries(
      headers.filter(([name]) => kept.test(name)).map(([name, value]) => [name, String(value)]),
    );
  const reply = await fetch(endpoint ?? "", {
    method: "POST",
    headers: pick(Object.entries(request.headers)),
    body,
  });
  return { status: reply.status, headers: pick([...reply.headers]), body: await reply.text() };
}

const batchSchema = z.looseObject({ Entries: z.array(z.looseObject({ Id: z.string() })) });

async function replyTo(
  { service, body }: AwsCall,
  fault: Fault | undefined,
  send: (body: string) => Promise<Reply>,
): Promise<Reply> {
  if (fault === "denied") return json(400, { __type: "AccessDeniedException" });
  if (fault === "throttled")
    return json(400, { __type: service === "sqs" ? "RequestThrottled" : "ThrottlingException" });
  if (fault !== "partly-failed") return send(body);

  // The first entry fails, and every second one after it.
  const { Entries, ...batch } = batchSchema.parse(JSON.parse(body));
  const taken = Entries.filter((_, index) => index % 2 === 1);
  const Failed = Entries.filter((entry) => !taken.includes(entry)).map(({ Id }) => ({
    Id,
    Code: "InternalError",
    SenderFault: false,
  }));
  const sent = taken.length > 0 ? (await send(JSON.stringify({ ...batch, Entries: taken }))).body : "{}";
  return json(200, { ...z.looseObject({}).parse(JSON.parse(sent)), Failed });
}

function json(status: number, body: object): Reply {
  return { status, headers: { "content-type": "application/x-amz-json-1.0" }, body: JSON.stringify(body) };
}
