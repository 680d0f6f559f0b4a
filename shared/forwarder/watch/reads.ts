import * as z from "zod";
import { KubernetesError, TimedOut } from "../../base/errors.ts";
import { LineSplitter } from "../../base/json-stream.ts";
import { jsonIn } from "../../base/json.ts";
import { within } from "../../base/within.ts";
import { type ApiRequest, type ApiServer, request } from "../../kubernetes/transport.ts";
import { pageReader } from "./items.ts";

const pageSize = 500;
/** etcd stores at most 1.5 MiB an object by default, and its JSON is a few times that at worst. */
const maxEventMebibytes = 16;

/** Reading it again would fail again, so the watch has to start afresh from a list. */
export class UnreadableLine extends Error {
  override name = "UnreadableLine";
}

/** One collection on the API server. */
export interface Source {
  server: ApiServer;
  path: string;
  /** How long a reply may say nothing before it is given up. */
  silenceMs: number;
  signal: AbortSignal;
}

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().min(1), continue: z.string().optional() }),
  items: z.tuple([]).nullable(),
});
const eventSchema = z.object({ type: z.string(), object: z.unknown() });
const versionSchema = z.object({ metadata: z.object({ resourceVersion: z.string().min(1) }) });
const statusSchema = z.object({ code: z.int().catch(500), message: z.string().catch("The watch failed.") });

/** Holds one item at a time, and resolves with the resourceVersion to watch from. */
export async function list(
  source: Source,
  take: (item: unknown) => void,
  labelSelector?: string,
): Promise<string> {
  let next: string | undefined;
  for (;;) {
    const page = pageReader((item) => take(parseJson(item)));
    for await (const chunk of read(source, { limit: String(pageSize), labelSelector, continue: next }))
      page.write(chunk);
    const { metadata } = pageSchema.parse(parseJson(page.end()));
    if (!metadata.continue) return metadata.resourceVersion;
    next = metadata.continue;
  }
}

function parseJson(text: string): unknown {
  const value = jsonIn(text);
  if (value === undefined) throw new Error("The API server's reply is not JSON.");
  return value;
}

export interface Watched {
  event: z.infer<typeof eventSchema>;
  resourceVersion: string | undefined;
}

/** Ends when the server's timeout does. An ERROR event is thrown, as the same refusal would be. */
export async function* watch(
  source: Source,
  resourceVersion: string,
  onOpen: () => void,
): AsyncIterable<Watched> {
  // The server ends a quiet watch well before the client's deadline, so silence always means a fault.
  const timeoutSeconds = String(Math.ceil((source.silenceMs / 1000) * (0.5 + Math.random() / 4)));
  const query = { watch: "true", allowWatchBookmarks: "true", resourceVersion, timeoutSeconds };
  for await (const line of linesOf(read(source, query, onOpen))) {
    const event = eventIn(line);
    if (event.type === "ERROR") {
      const { code, message } = statusSchema.parse(event.object);
      throw new KubernetesError(code, message);
    }
    yield { event, resourceVersion: versionSchema.safeParse(event.object).data?.metadata.resourceVersion };
  }
}

/** Whole lines only: a last one that was cut short is dropped, and the next watch gets it again. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncIterable<string> {
  const tooLong = (): Error => new UnreadableLine(`A watch event is larger than ${maxEventMebibytes} MiB.`);
  const lines = new LineSplitter(maxEventMebibytes, tooLong);
  for await (const chunk of chunks) yield* lines.push(chunk).filter((line) => line.trim());
}

function eventIn(line: string): Watched["event"] {
  const event = eventSchema.safeParse(jsonIn(line)).data;
  if (!event) throw new UnreadableLine("A line of the watch is not a watch event.");
  return event;
}

async function* read(source: Source, query: ApiRequest["query"], onOpen?: () => void): AsyncIterable<string> {
  const { server, path, silenceMs, signal } = source;
  signal.throwIfAborted();
  const attempt = new AbortController();
  const abort = (): void => attempt.abort();
  const silence = setTimeout(abort, silenceMs);
  signal.addEventListener("abort", abort);
  try {
    // The signal does not reach a credential plugin that hangs.
    const response = await within(silenceMs, request(server, { path, query, signal: attempt.signal }));
    onOpen?.();
    for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
      silence.refresh();
      yield chunk;
    }
  } catch (error) {
    if (!attempt.signal.aborted || signal.aborted) throw error;
    throw new TimedOut(`The API server said nothing for ${silenceMs / 1000} s.`);
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", abort);
  }
}
