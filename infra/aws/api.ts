import { functionNames } from "../../shared/model/event.ts";
import type { StackFunction } from "./functions.ts";
import { allow, allowOnItems, deadLettersArn, queueArn, reachSites, readFleet } from "./permissions.ts";
import type { Settings } from "./settings.ts";

export function apiFunction({ stack }: Settings): StackFunction {
  const journal = ["journal#*", "journal-part#*"];
  return {
    name: "api",
    description: "Serves the fleet API and the dashboard",
    may: [
      allowOnItems("CheckTokens", ["dynamodb:GetItem"], stack, ["token"]),
      readFleet(stack),
      allowOnItems("ReadJournal", ["dynamodb:GetItem", "dynamodb:Query"], stack, journal),
      allowOnItems("JournalChanges", ["dynamodb:PutItem"], stack, ["journal#*"]),
      allow("AskForPasses", ["sqs:SendMessage"], [queueArn("cluster-changed")]),
      allow(
        "ListDeadLetters",
        ["sqs:ReceiveMessage", "sqs:ChangeMessageVisibility"],
        functionNames.map(deadLettersArn),
      ),
      ...reachSites(stack),
    ],
    // The gateway gives up at 30 s.
    osls: { events: [{ httpApi: "*" }], timeout: 25 },
  };
}

/** For the stage that osls makes. It also bounds how much of the account's concurrency the API can take from healing. */
export function apiRateLimit({ apiRate }: Settings): Record<string, object> {
  const DefaultRouteSettings = { ThrottlingRateLimit: apiRate, ThrottlingBurstLimit: 2 * apiRate };
  return { HttpApiStage: { Properties: { DefaultRouteSettings } } };
}
