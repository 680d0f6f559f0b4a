import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { dynamoFleet } from "../../../../shared/adapters/aws/fleet.ts";
import { packCluster, unpackCluster } from "../../../../shared/adapters/aws/packing.ts";
import { dynamoClient } from "../../../../shared/adapters/aws/table.ts";
import { later } from "../../../../shared/base/duration.ts";
import { commonRisk } from "../../../../shared/engine-kit/audit/catalogue.ts";
import { engines } from "../../../../shared/engines/all.ts";
import { checkedRow } from "../../../../shared/fleet/state/cluster-row.ts";
import { everything } from "../../../../shared/fleet/state/rank.ts";
import { journalEntrySchema } from "../../../../shared/model/journal.ts";
import { nextStatus } from "../../../../shared/reconcile/status.ts";
import { dynamoUnits } from "../../../bench/cost/units.ts";
import { startGateway } from "../../../lab/aws/gateway.ts";
import { incidents } from "../../../lab/record/incidents.ts";
import { noon } from "../../fleet/rows.ts";
import { openAws } from "../../runtime/backends.ts";

const key = { site: "prod-eu-west-1", namespace: "payments-production", name: "session-store" };
/** As many as a row keeps, at times that have no pattern to compress. */
const heals = Array.from({ length: 30 }, (_, n) => ({
  time: later(noon, Math.round((n - 31 + Math.sin(n) / 2) * 86_400_000)),
  afterMs: Math.round(6000 + 5000 * Math.cos(n)),
}));

/** As many risks as a chart's defaults leave. */
const audited = {
  risks: ["EvenVoters", "NoVolume", "NoDisruptionBudget", "OneZone"].map((code) => ({
    code,
    message: "A row leaves this out.",
  })),
  audit: { chart: "redis-ha", accepted: [], unchecked: [] },
};

/** The row of the real cluster that was recorded, as its last pass over each concern left it. */
function rowAfter(incident: string, now: string) {
  const lines = readFileSync(`events/incidents/${incident}.jsonl`, "utf8").trim().split("\n");
  const plans = lines
    .map((line) => journalEntrySchema.parse(JSON.parse(line)))
    .filter((entry) => entry.kind === "plan");
  const reports = [...new Map(plans.map(({ concern, plan }) => [concern, plan]))].map(([name, plan]) => ({
    name,
    status: { ...plan, name, ready: true },
    findings: [],
    audited,
  }));
  const { spec, now: since } = plans[0]!.snapshot;
  const status = nextStatus(
    {},
    { generation: 3, now: since, concerns: reports.map(({ name }) => name), reports },
  );
  const metadata = { ...key, uid: "7c1f0b9e-52d4-4a86-b3e7-d09a61c48f25", generation: 3, annotations: {} };
  return {
    ...checkedRow(undefined, { key, cluster: { metadata, spec, status }, now, staleAt: later(now, 300_000) }),
    writable: true,
    heals,
  };
}

async function meteredFleet() {
  const { aws } = await openAws();
  const unitsOf = dynamoUnits();
  const charges: object[] = [];
  const gateway = await startGateway(
    aws.env,
    () => undefined,
    ({ operation, body }, reply) => charges.push(unitsOf(operation, JSON.parse(body), JSON.parse(reply))),
  );
  onTestFinished(() => gateway.stop());
  const connection = { endpoint: gateway.url, requestHandler: {} };
  return { charges, fleet: dynamoFleet({ ...aws.table, client: dynamoClient(connection) }) };
}

test.each(Object.keys(incidents))(
  "the row after %s is renewed for the fewest units, and reads back whole",
  async (name) => {
    const { fleet, charges } = await meteredFleet();
    const renewed = rowAfter(name, later(noon, 180_123));

    await fleet.putCluster(rowAfter(name, noon));
    await fleet.putCluster(renewed);

    expect(charges.at(-1)).toMatchObject({ writeUnits: 1, indexUnits: 4 });
    expect(await fleet.cluster(key)).toEqual(renewed);
    expect(await fleet.rankedClusters({ ...everything, limit: 5 })).toEqual([renewed]);
  },
);

test.each(Object.entries(engines))(
  "no two risks of %s are stored alike, and each keeps its value",
  async (engine, { audit }) => {
    const codes = Object.keys({ ...commonRisk.entries, ...audit?.risks?.entries });
    const risks = codes.map((code, index) => (index % 2 ? { code } : { code, value: `${index}mb` }));

    const row = await unpackCluster(
      packCluster({ ...rowAfter(Object.keys(incidents)[0]!, noon), engine, risks }),
    );

    expect(row.risks).toEqual(risks);
  },
);

test("a stored row still says which heals lost writes", async () => {
  const row = {
    ...rowAfter(Object.keys(incidents)[0]!, noon),
    heals: [heals[0]!, { ...heals[1]!, lostWrites: true }],
  };

  expect((await unpackCluster(packCluster(row))).heals).toEqual(row.heals);
});
