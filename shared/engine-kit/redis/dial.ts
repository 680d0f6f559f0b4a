import pRetry from "p-retry";
import { ConnectionRefused, RefusedForGood } from "../../base/errors.ts";
import type { DialRedis } from "./client.ts";

/** A container counts as running some milliseconds before its server listens. */
const whileStarting = { retries: 12, minTimeout: 20, factor: 1.1 };

export const dialRedis: DialRedis = async (context, target) => {
  const { connect } = await import("./driver.ts");
  return pRetry(() => connect(context, target), {
    ...whileStarting,
    shouldRetry: (error) => error instanceof ConnectionRefused && !(error instanceof RefusedForGood),
  });
};
