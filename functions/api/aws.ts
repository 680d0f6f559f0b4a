import { dynamoTokens } from "../../shared/adapters/aws/access-tokens.ts";
import {
  type DeadLetter,
  type DeadLetters,
  listDeadLetters,
} from "../../shared/adapters/aws/dead-letters.ts";
import type { LambdaStack } from "../../shared/adapters/aws/lambda.ts";
import { dynamoRecords } from "../../shared/adapters/aws/records.ts";
import { predates, Refused } from "../../shared/fleet/sites/site.ts";
import { keyOf } from "../../shared/model/event.ts";
import type { ApiDependencies } from "./dependencies.ts";

/** The most to read from each queue. A letter is hidden from `reknit redrive` while it is being read. */
const mostDeadLetters = 100;

export function awsDependencies(stack: LambdaStack): ApiDependencies {
  const { backend, fleet, table, queues, sites, log } = stack;

  /** Leaves out the letters of an earlier site of the same name, which the new site's tokens must not see. */
  async function deadLetters(): Promise<DeadLetters<DeadLetter>> {
    const listed = await listDeadLetters(queues, { limit: mostDeadLetters });
    const inherited = await Promise.all(
      listed.letters.map(async ({ event, sentAt = "" }) => {
        const site = event && (await sites.open(keyOf(event).site));
        return site !== undefined && predates(Date.parse(sentAt), site);
      }),
    );
    return { ...listed, letters: listed.letters.filter((_, index) => !inherited[index]) };
  }

  return {
    fleet,
    tokens: dynamoTokens(table),
    records: dynamoRecords(table),
    // A request with a token needs neither the settings, nor their client and parser.
    readSignIn: async () =>
      (await import("../../shared/adapters/aws/sign-in-secret.ts")).storedSignIn(stack.name),
    journal: backend.journal,
    queue: backend.queue,
    async openSite(name) {
      const site = await sites.open(name);
      if (!site) throw new Refused(`Unknown site "${name}".`);
      return site;
    },
    deadLetters,
    log,
    now: Date.now,
  };
}
