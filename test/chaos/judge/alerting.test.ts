import { expect, test } from "vitest";
import { type Notice, openAlerts, pagesIn, verdictOn } from "./alerting.ts";

const notice = (type: Notice["type"], kind: string, namespace = "shop", severity = "critical"): Notice => ({
  type,
  data: { key: `${kind} ${namespace}`, kind, namespace, severity, since: "2026-01-01T00:00:00.000Z" },
});

const paged = notice("alert.firing", "NeedsAttention");
const longBroken = { forMs: 300_000, askingMs: 0, undisturbedMs: 180_000 };

test.each([
  ["no alert", []],
  [
    "an alert that was resolved",
    [notice("alert.firing", "ClusterStuck"), notice("alert.resolved", "ClusterStuck")],
  ],
  ["only a loss's page", [{ ...paged, data: { ...paged.data, code: "DataLost" } }]],
  ["another cluster's alert", [notice("alert.firing", "NeedsAttention", "bank")]],
])("a cluster that stays broken with %s is silent", (_, notices) => {
  expect(verdictOn({ ...longBroken, alerts: openAlerts(notices, "shop") })).toBe("silent");
});

test("a status that asks for a person is no alert", () => {
  expect(verdictOn({ ...longBroken, askingMs: 300_000, alerts: [] })).toBe("silent");
});

test("an open alert covers a cluster that stays broken", () => {
  const alerts = openAlerts([notice("alert.firing", "ClusterStuck")], "shop");

  expect(verdictOn({ ...longBroken, alerts })).toBe("alerted");
});

test("an alert calls the person early only while the cluster still asks for one", () => {
  const early = { forMs: 130_000, undisturbedMs: 0, alerts: ["NeedsAttention"] };

  expect([0, 25_000].map((askingMs) => verdictOn({ ...early, askingMs }))).toEqual(["healing", "alerted"]);
});

test("nobody helps in the first two minutes", () => {
  expect(verdictOn({ forMs: 90_000, askingMs: 90_000, undisturbedMs: 0, alerts: ["NeedsAttention"] })).toBe(
    "healing",
  );
});

test("a page is a critical alert about this cluster, however often it is sent", () => {
  const notices = [
    notice("alert.firing", "ClusterStuck", "shop", "warning"),
    notice("alert.firing", "NeedsAttention"),
    notice("alert.firing", "NeedsAttention"),
    notice("alert.firing", "NeedsAttention", "bank"),
    notice("alert.resolved", "NeedsAttention"),
    notice("alert.firing", "NeedsAttention"),
  ].map((one, at) => ({ ...one, at }));

  expect(pagesIn(notices, "shop")).toEqual([
    { code: "NeedsAttention", from: 1, to: 4 },
    { code: "NeedsAttention", from: 5 },
  ]);
});

test("Reknit is left running for a sweep before it is called silent", () => {
  expect(verdictOn({ ...longBroken, undisturbedMs: 60_000, alerts: [] })).toBe("overdue");
});
