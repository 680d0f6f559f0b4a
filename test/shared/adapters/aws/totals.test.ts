import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { dynamoFleet } from "../../../../shared/adapters/aws/fleet.ts";
import { keyOf } from "../../../../shared/adapters/aws/fleet/keys.ts";
import { deleteItem, putItem } from "../../../../shared/adapters/aws/items.ts";
import { packCluster } from "../../../../shared/adapters/aws/packing.ts";
import type { Table } from "../../../../shared/adapters/aws/table.ts";
import { minutes } from "../../../../shared/base/duration.ts";
import { listClusters } from "../../../../shared/fleet/state/lists.ts";
import { everyRow } from "../../../../shared/fleet/state/metrics.ts";
import { clusterRank } from "../../../../shared/fleet/state/rank.ts";
import { type ClusterRow, type Health, healthSchema } from "../../../../shared/fleet/state/rows.ts";
import type { FleetStore } from "../../../../shared/fleet/state/store.ts";
import { totalsBy } from "../../../../shared/fleet/state/totals.ts";
import { rowAsOf } from "../../../../shared/fleet/state/views.ts";
import { formatKey } from "../../../../shared/model/names.ts";
import { asFunction } from "../../../lab/aws/roles.ts";
import { clusterRow } from "../../fleet/rows.ts";
import { openAws } from "../../runtime/backends.ts";
import { stackOn } from "./stack.ts";

const keys = ["paris/shop/a", "paris/shop/b", "paris/shop/c", "rome/shop/a"];
const fresh = (key: string, health?: Health) =>
  clusterRow(key, health, { staleAt: "2999-01-01T00:00:00.000Z" });

interface Call {
  input: { ProjectionExpression?: string; ConsistentRead?: boolean; Key?: { pk?: { S?: string } } };
}

/** The store, with `around` in place of each call to the table. */
function through(table: Table, around: (send: () => Promise<object>, call: Call) => Promise<object>) {
  const send = (call: never) => around(() => table.client.send(call), call);
  return dynamoFleet({ ...table, client: Object.assign(Object.create(table.client), { send }) });
}

async function rig(rows = keys.map((key) => fresh(key))) {
  const { aws } = await openAws();
  const { table } = aws;
  const fleet = dynamoFleet(table);
  for (const row of rows) await fleet.putCluster(row);

  /** Checks the totals and the list against the rows, and says whether it had to count any site's rows. */
  async function check() {
    const now = new Date().toISOString();
    const stored = await Promise.all(keys.map((key) => fleet.cluster(clusterRow(key))));
    const views = stored.flatMap((row) => (row ? [rowAsOf(row, now)] : []));
    let countedRows = false;
    const reader = through(table, (send, { input }) => {
      countedRows ||= input.ConsistentRead === true && input.ProjectionExpression !== undefined;
      return send();
    });
    for (const sites of [undefined, ["paris"]]) {
      const own = views.filter(({ site }) => sites?.includes(site) ?? true);
      expect(await asFunction("api", () => reader.totals(now, sites))).toEqual(
        totalsBy((health) => own.filter((view) => view.health === health).length),
      );
      const { items } = await asFunction("api", () => listClusters(reader, { sites, limit: 50, now }));
      expect(items.map(formatKey).toSorted()).toEqual(own.map(formatKey));
    }
    return { countedRows };
  }
  const tidy = (on: FleetStore = fleet, afterMs = minutes(3)) =>
    asFunction("sweep", () => on.tidy!(Date.now() + afterMs, () => false));
  return { aws, table, fleet, check, tidy };
}

/** As release 0.1.0 writes a row. */
function putAsBefore(table: Table, row: ClusterRow) {
  const more = {
    fleet: { S: "fleet-clusters" },
    rank: { S: clusterRank(row) },
    zlib: { B: packCluster(row) },
  };
  return putItem(table, { ...keyOf(row), ...more });
}

const changes: Record<string, (fleet: FleetStore) => Promise<void>> = {
  "a change of health": (fleet) => fleet.putCluster(fresh("paris/shop/a", "critical")),
  "a site's first cluster": (fleet) => fleet.putCluster(fresh("rome/shop/a")),
  "a removed cluster": (fleet) => fleet.removeCluster(fresh("paris/shop/a")),
  "a removed site": (fleet) => fleet.removeSite("paris"),
};

test.each(Object.entries(changes))("the totals are exact wherever %s is cut short", async (_, change) => {
  const { table, fleet, check, tidy } = await rig([]);
  for (let survives = 0, died = true; died; survives += 1) {
    for (const key of keys.slice(0, 3)) await fleet.putCluster(fresh(key));
    await fleet.removeSite("rome");
    await tidy();
    let calls = 0;
    const sent: Promise<object>[] = [];
    const dying = through(table, async (send) => {
      if ((calls += 1) <= survives) return sent[sent.push(send()) - 1]!;
      await Promise.allSettled(sent);
      throw new Error("Died.");
    });

    await change(dying).catch(() => {});
    died = calls > survives;

    await check();
    await tidy();
    expect(await check()).toEqual({ countedRows: false });
  }
});

test("writers that race over the same clusters, and a sweep beside them, leave exact totals", async () => {
  const { fleet, check, tidy } = await rig();
  async function writer(seed: number) {
    for (let step = 0; step < 12; step += 1) {
      const row = fresh(keys[step % 4]!, healthSchema.options[(seed + step * seed) % 4]);
      await ((seed + step) % 5 === 0 ? fleet.removeCluster(row) : fleet.putCluster(row));
    }
  }
  const writers = () => asFunction("pod-deleted", () => Promise.all([1, 2, 3, 4, 5, 6].map(writer)));

  await writers();
  expect(await check()).toEqual({ countedRows: false });

  // This sweep takes every writer for dead.
  const race = { isOver: false };
  const racing = writers().finally(() => (race.isOver = true));
  while (!race.isOver) await tidy();
  await racing;
  await check();
});

test.each([1, 2, 3])(
  "a recount while a writer is held up after %i calls counts its change once",
  async (held) => {
    const { table, check, tidy } = await rig();
    let calls = 0;
    const slow = through(table, async (send) => {
      if ((calls += 1) === held + 1) await tidy();
      return send();
    });

    await slow.putCluster(fresh("paris/shop/a", "critical"));

    await check();
  },
);

test("a recount does not replace a change that was made while it counted", async () => {
  const { table, fleet, check, tidy } = await rig();
  await putAsBefore(table, fresh("paris/shop/b"));
  const overtaken = through(table, async (send, { input }) => {
    const reply = await send();
    if (input.ConsistentRead && input.ProjectionExpression)
      await fleet.putCluster(fresh("paris/shop/a", "critical"));
    return reply;
  });

  await tidy(overtaken);

  await check();
});

test.each([2, 3, 4])("call %i of a change may be sent twice, since its reply was lost", async (repeated) => {
  const { table, check } = await rig();
  let calls = 0;
  const retrying = through(table, async (send) => {
    if ((calls += 1) !== repeated) return send();
    await send();
    return { ...(await send()), $metadata: { attempts: 2 } };
  });

  await retrying.putCluster(fresh("paris/shop/a", "critical"));

  await check();
});

test("bad news is stored and counted while the tallies cannot be written", async () => {
  const { table, fleet, check, tidy } = await rig();
  const throttled = through(table, (send, { input }) =>
    input.Key?.pk?.S === "fleet-totals" ? Promise.reject(new Error("Throttled.")) : send(),
  );

  await throttled.putCluster(fresh("paris/shop/a", "critical"));

  expect(await fleet.cluster(fresh("paris/shop/a"))).toMatchObject({ health: "critical" });
  await check();
  await tidy();
  expect(await check()).toEqual({ countedRows: false });
});

test("the rows of 0.1.0 are listed and counted before, while and after they move to the new partitions", async () => {
  const { table, fleet, check, tidy } = await rig([]);
  for (const [index, key] of keys.entries())
    await putAsBefore(table, fresh(key, healthSchema.options[index]));
  await check();

  await fleet.putCluster(fresh("paris/shop/a"));
  await fleet.putCluster(fresh("rome/shop/a"));
  await fleet.removeCluster(fresh("paris/shop/b"));
  await check();
  await tidy(fleet, 0);
  expect(await check()).toEqual({ countedRows: false });

  // A function of the old release may still be running after a deploy.
  await putAsBefore(table, fresh("paris/shop/a", "degraded"));
  await check();
  await tidy(fleet, 0);
  expect(await check()).toEqual({ countedRows: false });
});

test("the deployed sweep spreads the rows of 0.1.0 evenly over the index", async () => {
  const { aws, table } = await rig([]);
  for (let n = 0; n < 80; n += 1) await putAsBefore(table, fresh(`paris/shop/c${n}`));

  await (await stackOn(aws)).sweep();

  const { Items = [] } = await table.client.send(new ScanCommand({ TableName: table.name }));
  const partitions = Items.flatMap((item) => item["fleet"]?.S ?? []);
  const sizes = [0, 1, 2, 3].map((n) => partitions.filter((each) => each === `fleet-clusters#${n}`).length);
  expect(sizes.reduce((a, b) => a + b)).toBe(80);
  expect(Math.max(...sizes)).toBeLessThan(30);
});

test("the sweep stores a stale row as unknown, unless a pass has just renewed it", async () => {
  const { table, fleet, check, tidy } = await rig(
    keys.map((key) => clusterRow(key, "healthy", { staleAt: "2020-01-01T00:00:00.000Z" })),
  );
  await check();
  const overtaken = through(table, async (send, { input }) => {
    if (input.Key?.pk?.S === "fleet-totals") await fleet.putCluster(fresh("rome/shop/a"));
    return send();
  });

  await tidy(overtaken);

  const rows = await Promise.all(keys.map((key) => fleet.cluster(clusterRow(key))));
  expect(rows.map((row) => row?.health)).toEqual(["unknown", "unknown", "unknown", "healthy"]);
  await check();
});

test("a row that is deleted by hand leaves the totals within an hour", async () => {
  const { table, fleet, check, tidy } = await rig();
  await deleteItem(table, keyOf(fresh("paris/shop/a")));

  for (let minute = 0; minute < 61; minute += 1) await tidy(fleet, minutes(minute));

  await check();
});

test("a scrape meets each cluster once, though they are renewed between its pages", async () => {
  const { table, fleet } = await rig();
  let renewals = 0;
  const paged = through(table, async (send, { input }) => {
    // DynamoDB ends a page at 1 MB, which is about 1,000 rows.
    Object.assign(input, { Limit: 1 });
    const reply = await send();
    const staleAt = `2999-01-01T00:00:${(renewals += 1) + 10}.000Z`;
    if (renewals < 8) for (const key of keys) await fleet.putCluster({ ...fresh(key), staleAt });
    return reply;
  });

  const rows = await everyRow(paged, undefined, 100);

  expect(rows.map(formatKey).toSorted()).toEqual(keys);
});
