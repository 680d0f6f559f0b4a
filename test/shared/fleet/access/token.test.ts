import { describe, expect, test } from "vitest";
import { callerOf, createToken, revokeToken } from "../../../../shared/fleet/access/token.ts";
import { openStores } from "../../adapters/stores.ts";
import { backendNames } from "../../runtime/backends.ts";

const now = Date.now();
const grant = { name: "shop-on-call", role: "operator" as const, sites: ["paris"], lifeMs: 1000 };

describe.each(backendNames)("a token in the %s backend", (backend) => {
  test("is stored without its secret, and works until it expires or is revoked", async () => {
    const { tokens } = await openStores(backend);
    const { token, record } = await createToken(tokens, grant, now);
    const { id, expiresAt } = record;

    expect(await tokens.list()).toEqual([record]);
    expect(JSON.stringify(record)).not.toContain(token.slice(-64));
    expect(await callerOf(tokens, token, now + 999)).toEqual({ ...grant, lifeMs: undefined, id, expiresAt });
    expect(await callerOf(tokens, token, now + 1000)).toBeUndefined();

    await revokeToken(tokens, id, now);
    expect(await callerOf(tokens, token, now)).toBeUndefined();
    expect((await revokeToken(tokens, id, now + 5))?.revokedAt).toBe(new Date(now).toISOString());
  });

  test("is not stood in for by its id or its hash", async () => {
    const { tokens } = await openStores(backend);
    const { token, record } = await createToken(tokens, grant, now);

    for (const other of [
      "",
      record.id,
      `reknit_${record.id}_${record.sha256}`,
      token.slice(0, -1),
      `${token}\n`,
    ])
      expect(await callerOf(tokens, other, now)).toBeUndefined();
  });
});
