import { expect, test } from "vitest";
import { milliseconds } from "../../../shared/base/duration.ts";
import { specSchema } from "../../../shared/engines/all.ts";
import { describeSpecError } from "../../../shared/engines/stateful-cluster.ts";
import { formatSelector, matches, selectorSchema } from "../../../shared/model/selector.ts";

const selector = { matchLabels: { app: "cache" } };

test("an empty spec only observes", () => {
  expect(specSchema.parse({})).toEqual({ mode: "observe", paused: false, actAfter: "0s" });
});

test("retention keeps three revisions and every volume by default", () => {
  expect(specSchema.parse({ retention: { selector } }).retention).toEqual({
    selector,
    revisionHistoryLimit: 3,
    deleteVolumes: false,
    gracePeriod: "1h",
  });
});

test.each([
  [{ mode: "fix" }, "spec.mode"],
  [{ pause: true }, '"pause"'],
  [{ retention: { selector: {} } }, "spec.retention.selector: must not be empty"],
  [{ retention: { selector: { matchLabels: { app: "a,b" } } } }, "spec.retention.selector.matchLabels.app"],
  [
    { retention: { selector: { matchExpressions: [{ key: "app", operator: "In" }] } } },
    "matchExpressions[0].values",
  ],
  [{ retention: { selector, revisionHistoryLimit: -1 } }, "spec.retention.revisionHistoryLimit"],
  [{ emqx: { nodes: { selector } }, cassandra: { nodes: { selector } } }, "at most one engine"],
])("%j is refused, naming %s", (spec, cause) => {
  expect(describeSpecError(specSchema.safeParse(spec).error!)).toContain(cause);
});

test.each([
  ["0s", 0],
  ["250ms", 250],
  ["1h30m", 5_400_000],
  ["2d", 172_800_000],
])("%s is %d ms", (duration, ms) => {
  expect(milliseconds(duration)).toBe(ms);
});

test.each([
  ["In", ["a", "b"], "tier in (a,b)", [true, false, false]],
  ["NotIn", ["a"], "tier notin (a)", [false, true, true]],
  ["Exists", undefined, "tier", [true, true, false]],
  ["DoesNotExist", undefined, "!tier", [false, false, true]],
])("%s selects as Kubernetes does", (operator, values, text, expected) => {
  const parsed = selectorSchema.parse({ ...selector, matchExpressions: [{ key: "tier", operator, values }] });

  expect(formatSelector(parsed)).toBe(`app=cache,${text}`);
  expect(
    [{ tier: "a" }, { tier: "c" }, {}].map((labels) => matches(parsed, { app: "cache", ...labels } as never)),
  ).toEqual(expected);
});
