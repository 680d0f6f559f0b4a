import http, { type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { KubernetesError } from "../base/errors.ts";
import { cameByKeptConnection } from "./agent.ts";

const refusalSchema = z.object({ message: z.string() });

/** Where a site's API server is, and how to be let in. */
export interface ApiServer {
  url: string;
  /** Headers, certificates and a shared agent for the next request. */
  authorize(): Promise<RequestOptions>;
  /** Drops cached credentials after a 401, so that the request can be sent once more. */
  forgetCredentials?(): void;
}

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: object;
  signal: AbortSignal;
}

export function urlOf(server: ApiServer, path: string, query: ApiRequest["query"] = {}): URL {
  // Joined as text, because an API server behind a proxy has a path of its own.
  const url = new URL(server.url.replace(/\/$/, "") + path);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

/** Resolves with the unread body of a successful reply. */
export async function request(server: ApiServer, call: ApiRequest): Promise<IncomingMessage> {
  let response = await send(server, call);
  if (response.statusCode === 401 && server.forgetCredentials) {
    response.resume();
    server.forgetCredentials();
    response = await send(server, call);
  }
  if ((response.statusCode ?? 0) >= 300) throw await refusalOf(response);
  return response;
}

export async function refusalOf(response: IncomingMessage): Promise<KubernetesError> {
  const status = response.statusCode ?? 0;
  const body = await text(response);
  const isJson = response.headers["content-type"]?.startsWith("application/json") ?? false;
  const message = isJson ? refusalSchema.safeParse(JSON.parse(body)).data?.message : undefined;
  return new KubernetesError(
    status,
    message ?? `The API server answered ${status}: ${body.slice(0, 200).trim()}`,
  );
}

async function send(server: ApiServer, call: ApiRequest): Promise<IncomingMessage> {
  const { method = "GET", signal } = call;
  const url = urlOf(server, call.path, call.query);
  const body = call.body && Buffer.from(JSON.stringify(call.body));
  const options = await server.authorize();
  const headers = {
    "user-agent": "reknit",
    accept: "application/json",
    ...(body && { "content-type": "application/json", "content-length": body.length }),
    ...(options.headers as http.OutgoingHttpHeaders | undefined),
    ...call.headers,
  };
  return new Promise((resolve, reject) => {
    const client = url.protocol === "http:" ? http : https;
    let answered = false;
    const sent = client.request(url, { ...options, method, headers, signal }, resolve);
    sent.on("response", () => (answered = true));
    sent.on("error", (error: NodeJS.ErrnoException) => {
      // A frozen Lambda function does not see its kept connections close. Only a read is safe to repeat.
      const wasDead =
        cameByKeptConnection(sent) && !answered && ["ECONNRESET", "EPIPE"].includes(error.code ?? "");
      if (wasDead && method === "GET") resolve(send(server, call));
      else reject(error);
    });
    sent.end(body);
  });
}
