import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { createToken } from "../../../shared/fleet/access/token.ts";
import { type FunctionName, functionNames, newEvent } from "../../../shared/model/event.ts";
import { localAccountId } from "../../lab/aws/account.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { registerSite } from "../../lab/aws/site.ts";
import { startSite } from "../fleet/site/site.ts";

export interface FirstMessage {
  event: object;
  /** Whether the function did all of its work. One that gave up early would look quick. */
  wasServed(answer: unknown): boolean;
}

/** A stack with one site and one healthy Redis cluster, and the usual first message of each function. */
export async function startFirstMessages(folder: string) {
  const [aws, site] = await Promise.all([startLocalAws(), startSite(1)]);
  const key = { site: "paris", namespace: "team-0", name: "cache" };
  const kubeconfig = join(folder, "kubeconfig");
  await writeFile(kubeconfig, site.kubeconfig());
  await registerSite(aws, key.site, { kubeconfig });
  const grant = { name: "bench", role: "viewer", sites: "*", lifeMs: 86_400_000 } as const;
  const { token } = await createToken(dynamoTokens(aws.table), grant);

  function pass(name: FunctionName): FirstMessage {
    const [event, now, tunnels] = [newEvent(name, key, {}), String(Date.now()), site.seen.tunnels];
    const attributes = {
      SenderId: localAccountId,
      SentTimestamp: now,
      ApproximateFirstReceiveTimestamp: now,
    };
    return {
      event: { Records: [{ messageId: event.id, body: JSON.stringify(event), attributes }] },
      wasServed: () => site.seen.tunnels > tunnels && site.ready() === 1,
    };
  }

  const messages: Record<string, () => FirstMessage> = {
    ...Object.fromEntries(functionNames.map((name) => [name, () => pass(name)])),
    api: () => ({
      event: {
        version: "2.0",
        rawPath: `/clusters/${key.site}/${key.namespace}/${key.name}`,
        headers: { authorization: `Bearer ${token}` },
        requestContext: { domainName: "localhost", http: { method: "GET" } },
      },
      wasServed: (answer) => Object(answer).statusCode === 200,
    }),
    sweep() {
      const { requests } = site.seen;
      return { event: { "detail-type": "Scheduled Event" }, wasServed: () => site.seen.requests > requests };
    },
  };

  return {
    env: { ...aws.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" },
    messages,
    async stop() {
      site.close();
      await aws.stop();
    },
  };
}
