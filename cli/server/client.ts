import * as z from "zod";
import { withQuery } from "../../functions/api/pages/paths.ts";
import { problemSchema } from "../../functions/api/problem.ts";
import { worstFirst } from "../../shared/fleet/state/lists.ts";
import { type ClusterView, clusterViewSchema } from "../../shared/fleet/state/views.ts";
import { formatKey } from "../../shared/model/names.ts";
import { cannot } from "../failure.ts";
import type { ClusterPattern } from "../flags/filter.ts";
import type { ServerFlags } from "../flags/server.ts";
import { readOneFile } from "../small-file.ts";

const answerWithinMs = 35_000;

type Query = Record<string, string | undefined>;

export interface Client {
  /** Every item of a list, a page at a time. */
  list<Item>(path: string, query: Query, item: z.ZodType<Item>): AsyncIterable<Item>;
}

export async function apiClient({ server = "", tokenFile }: ServerFlags): Promise<Client> {
  const token = (
    tokenFile === undefined ? process.env["REKNIT_TOKEN"] : await readOneFile(tokenFile)
  )?.trim();
  // Checked here, since fetch would quote a header that it cannot send.
  if (!token || !/^reknit_\w+$/.test(token))
    throw new Error("--server needs a Reknit token, in REKNIT_TOKEN or --token-file.");

  async function get<Body>(path: string, query: Query, schema: z.ZodType<Body>): Promise<Body> {
    const url = withQuery(server.replace(/\/$/, "") + path, query);
    const response = await fetch(url, {
      headers: { authorization: `Bearer ${token}` },
      redirect: "manual",
      signal: AbortSignal.timeout(answerWithinMs),
    }).catch((error: Error) => cannot(`reach ${server}`)(error.cause ?? error));
    const body: unknown = await response.json().catch(() => undefined);
    const answer = schema.safeParse(body);
    if (response.ok && answer.success) return answer.data;
    const problem = problemSchema.safeParse(body).data?.error.message;
    throw new Error(problem ?? `${server} answered ${response.status}, and not as Reknit's API does.`);
  }

  return {
    async *list(path, query, item) {
      const pageSchema = z.object({ items: z.array(item), next: z.string().optional() });
      let cursor: string | undefined;
      do {
        const page = await get(path, { ...query, limit: "100", cursor }, pageSchema);
        yield* page.items;
        cursor = page.next;
      } while (cursor !== undefined);
    },
  };
}

/** Worst first. A cluster that changes while the pages are read can be on two, and the later counts. */
export async function clustersLike(client: Client, pattern: Partial<ClusterPattern>): Promise<ClusterView[]> {
  const { site, namespace, name } = pattern;
  const found = new Map<string, ClusterView>();
  for await (const cluster of client.list(
    "/v1/clusters",
    { site, namespace, search: name },
    clusterViewSchema,
  ))
    if ((name ?? cluster.name) === cluster.name) found.set(formatKey(cluster), cluster);
  if (name !== undefined && found.size === 0)
    throw new Error(`This token sees no cluster ${[site, namespace, name].filter(Boolean).join("/")}.`);
  return [...found.values()].toSorted(worstFirst);
}
