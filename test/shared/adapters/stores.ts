import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { memoryTokens } from "../../../shared/adapters/local/access-tokens.ts";
import { memoryFleet } from "../../../shared/adapters/local/fleet.ts";
import { recentJournal } from "../../../shared/adapters/local/recent-journal.ts";
import { type backendNames, openAws } from "../runtime/backends.ts";

export async function openStores(backend: (typeof backendNames)[number]) {
  if (backend === "embedded")
    return {
      fleet: memoryFleet(),
      tokens: memoryTokens(),
      journal: recentJournal({ append: async () => {} }),
    };
  const { aws } = await openAws();
  return { fleet: dynamoFleet(aws.table), tokens: dynamoTokens(aws.table), journal: aws.backend.journal };
}
