import type { Dial, MongoClient, Open } from "./client.ts";
import { mayLackUsers } from "./read-server.ts";
import { defaultPort } from "./spec.ts";

export function sessionsOver(dial: Dial): Open {
  return (context, pod) =>
    context.keep(`mongodb/${pod}`, async () => {
      const { port = defaultPort, credentials: account } = context.spec.members;
      let anonymous: MongoClient | undefined;
      try {
        return await context.logIn({ pod, port }, account, async (credentials) => {
          const { client, refusal } = await dial(context, pod, credentials);
          if (!refusal) return client;
          if (!(await mayLackUsers(client))) throw refusal;
          // A server with no users refuses the right password too, so it must count neither for nor against one.
          anonymous = client;
          throw new Error("it has no users");
        });
      } catch (error) {
        if (anonymous) return anonymous;
        throw error;
      }
    });
}
