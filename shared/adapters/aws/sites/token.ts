/** A bearer token for a site's API server. Times are in epoch milliseconds. */
export interface Token {
  value: string;
  renewAt: number;
  expiresAt: number;
}

export interface CachedToken {
  get(): Promise<string>;
  /** After a 401. */
  forget(): void;
}

const retryRenewalMs = 30_000;

/** Callers share one fetch. While renewing fails, the old token serves for as long as it is valid. */
export function cachedToken(fetchToken: () => Promise<Token>, now: () => number): CachedToken {
  let held: Token | undefined;
  let fetching: Promise<Token> | undefined;

  async function renew(): Promise<Token> {
    try {
      held = await fetchToken();
    } catch (error) {
      if (!held || now() >= held.expiresAt) throw error;
      held = { ...held, renewAt: Math.min(now() + retryRenewalMs, held.expiresAt) };
    }
    return held;
  }

  return {
    async get() {
      if (held && now() < held.renewAt) return held.value;
      fetching ??= renew().finally(() => (fetching = undefined));
      return (await fetching).value;
    },
    forget: () => void (held = undefined),
  };
}
