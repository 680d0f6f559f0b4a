import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { entriesInTable } from "../../../cli/replay/table.ts";
import { createApp } from "../../../functions/api/app.ts";
import { awsDependencies } from "../../../functions/api/aws.ts";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { awsAlertsDependencies } from "../../../shared/adapters/aws/alerts.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { registeredSites } from "../../../shared/adapters/aws/sites/admission.ts";
import { siteRegistry } from "../../../shared/adapters/aws/sites/registry.ts";
import { silent } from "../../../shared/base/log.ts";
import { createToken, type Grant } from "../../../shared/fleet/access/token.ts";
import { alertsIn } from "../../../shared/fleet/alerts/alerts.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { asFunction } from "../../lab/aws/roles.ts";
import { forwarderId, siteRecord } from "../../shared/adapters/aws/sites/records.ts";
import { clusterRow } from "../../shared/fleet/rows.ts";
import { broken, repair } from "../../shared/reconcile/scripted.ts";
import { planEntry } from "../../shared/runtime/backends.ts";
import { deliver, interceptSends, rigOn } from "../../shared/runtime/rig.ts";
import { site, stackForTest } from "./command.ts";

const key = { site: "lyon", namespace: "shop", name: "cache" };
const secretName = "reknit/sites/lyon/token";
const cluster = "/v1/clusters/lyon/shop/cache";
const add = (...more: string[]) =>
  site("add", "lyon", "--sender", forwarderId, "--server", "https://127.0.0.1:9", ...more);

/** The site `lyon` as an earlier version stored it, with tokens, history, a cluster's row and an open alert. */
async function usedSite() {
  const { table, queues, backend, account } = await stackForTest();
  const [registry, fleet] = [siteRegistry(table), dynamoFleet(table)];
  const sites = registeredSites({
    registry,
    tokens: () => Promise.reject(new Error("Unused.")),
    ownRoleIds: [],
  });
  const stack = { name: "reknit", table, queues, backend, fleet, sites, log: silent };
  const alerts = alertsIn(awsAlertsDependencies(stack));
  const grant = async (scope: Grant["sites"]) =>
    (await createToken(dynamoTokens(table), { name: "team", role: "admin", sites: scope, lifeMs: 1e6 }))
      .token;
  const tokens = {
    own: await grant(["lyon"]),
    shared: await grant(["lyon", "paris"]),
    all: await grant("*"),
  };
  const time = new Date(Date.now() - 1000).toISOString();
  // In 0.1.0, --replace moved addedAt past the site's own history.
  await registry.put(siteRecord("lyon", { addedAt: new Date().toISOString() }));
  await backend.journal.append(planEntry(key, time));
  account.secrets.set(secretName, "token");
  await backend.deadLetter({
    from: "pod-deleted",
    body: JSON.stringify(newEvent("pod-deleted", key, {})),
    reason: "Failed.",
  });
  await fleet.putCluster(clusterRow("lyon/shop/cache"));
  await alerts.set({ kind: "NeedsAttention", ...key }, { code: "Torn", message: "Torn.", since: time });

  const app = createApp(awsDependencies(stack));
  const get = async (path: string, token = tokens.all) =>
    asFunction("api", () => app.request(path, { headers: { authorization: `Bearer ${token}` } }));

  async function shown() {
    const history = (await (await get(`${cluster}/history`)).json()) as { items: unknown[] };
    return {
      ownToken: (await get(`${cluster}/history`, tokens.own)).status,
      sharedToken: (await get(`${cluster}/history`, tokens.shared)).status,
      sharedTokenElsewhere: (await get("/v1/clusters?site=paris", tokens.shared)).status,
      row: (await get(cluster)).status,
      steps: history.items.length,
      recording: (await get(`${cluster}/passes/p/recording?time=${time}`)).status,
      inTable: (await Readable.from(entriesInTable(table.name, { clusters: [key] })).toArray()).length,
      alerts: (await alerts.open()).length,
      deadLetters: ((await (await get("/v1/dead-letters")).json()) as { items: unknown[] }).items.length,
      storedToken: account.secrets.get(secretName),
    };
  }
  return { registry, sites, backend, journal: backend.journal, grant, get, shown };
}

const clean = {
  ownToken: 401,
  sharedToken: 403,
  sharedTokenElsewhere: 200,
  row: 404,
  steps: 0,
  recording: 404,
  inTable: 0,
  alerts: 0,
  deadLetters: 0,
  storedToken: undefined,
};

test("a site that is removed and added again starts clean, and stays so when it is updated", async () => {
  const { shown } = await usedSite();

  await site("remove", "lyon");
  await add();
  expect(await shown()).toEqual(clean);

  await add("--replace");
  expect(await shown()).toEqual(clean);
});

test("so does one whose predecessor was removed by a version that left everything behind", async () => {
  const { registry, shown } = await usedSite();

  await registry.remove("lyon");
  await add("--replace");

  expect(await shown()).toEqual(clean);
});

test("the new site's own tokens and history work", async () => {
  const { journal, grant, get } = await usedSite();
  await site("remove", "lyon");
  await add();
  const time = new Date().toISOString();
  await journal.append(planEntry(key, time));

  const history = await get(`${cluster}/history`, await grant(["lyon"]));

  expect(await history.json()).toMatchObject({ items: [{ time }] });
});

test.each([[["--replace"]], [[]]])(
  "adding a site that exists, with %j, keeps all that it has",
  async (flags) => {
    const { shown } = await usedSite();

    await add("-n", "shop", ...flags);

    expect(await shown()).toEqual({
      ownToken: 200,
      sharedToken: 200,
      sharedTokenElsewhere: 200,
      row: 200,
      steps: 1,
      recording: 200,
      inTable: 1,
      alerts: 1,
      deadLetters: 1,
      storedToken: "token",
    });
  },
);

test("an event that was queued for the earlier site causes no pass, and one for the new site does", async () => {
  const { sites, backend } = await usedSite();
  const { runtime, site: scripted, passes } = rigOn(backend);
  interceptSends(runtime);
  runtime.sites = {
    admit: async (name) => ({
      ...(await sites.admit(name, forwarderId)),
      connect: () => scripted.kubernetes,
    }),
  };
  const [old, fresh] = [newEvent("pod-deleted", key, {}), newEvent("pod-deleted", key, {})];
  const sentAt = Date.now();
  await backend.lock.raise(key, { concerns: ["membership"], triggers: [old], since: sentAt });
  await site("remove", "lyon");
  await add();

  expect(await deliver(runtime, [old], { sentAt })).toEqual([]);
  expect(passes).toEqual([]);

  await deliver(runtime, [fresh], { sentAt: Date.now() });
  expect(passes.map(({ triggers }) => triggers.map(({ id }) => id))).toEqual([[fresh.id]]);
});

test("what a function journals for the removed site after the new one was added stays hidden", async () => {
  const { sites, backend, shown } = await usedSite();
  const { runtime, site: scripted, passes } = rigOn(backend);
  interceptSends(runtime);
  const cached = await sites.admit("lyon", forwarderId);
  runtime.sites = { admit: async () => ({ ...cached, connect: () => scripted.kubernetes }) };
  scripted.plans(broken(repair("mend")));
  await site("remove", "lyon");
  await add();

  await deliver(runtime, [newEvent("pod-deleted", key, {})]);

  expect(passes[0]?.result?.reports[0]?.outcomes).toHaveLength(1);
  expect(await shown()).toEqual(clean);
});

test.each([-240_000, 240_000])(
  "a site is added by AWS's clock when this machine's is %i ms off",
  async (offMs) => {
    const { registry } = await usedSite();
    await site("remove", "lyon");
    const now = Date.now();
    // The local stack dates its replies by Node's own clock, which this does not move.
    vi.useFakeTimers({ now: now + offMs, toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());

    await add();

    expect(Math.abs(Date.parse((await registry.get("lyon"))!.registeredAt!) - now)).toBeLessThan(30_000);
  },
);
