import { describe, expect, test } from "vitest";
import type { Engine } from "../../../../shared/engine-kit/engine.ts";
import { engines } from "../../../../shared/engines/all.ts";
import { type ReplayOptions, replayer } from "../../../../shared/inspect/replay/replayer.ts";
import { parseSetting } from "../../../../shared/inspect/replay/settings.ts";
import type { JournalEntry } from "../../../../shared/model/journal.ts";
import type { Plan } from "../../../../shared/model/plan.ts";
import { redisJournal, retentionJournal } from "./journals.ts";

const place = { file: "j.jsonl", line: 7 };
const plansIn = (entries: JournalEntry[]) => entries.filter((entry) => entry.kind === "plan");
const redis = plansIn(await redisJournal());
const retention = plansIn(await retentionJournal());
const eviction = redis.findIndex(({ triggers }) => triggers[0]?.reason === "Evicted");

function replayAll(entries: typeof redis, options: ReplayOptions = {}) {
  const planner = replayer(options);
  return entries.map((entry) => planner.replay(entry, place));
}

/** Today's Redis engine, but for an edit to its plans. */
function edited(edit: (plan: Plan) => Plan): ReplayOptions {
  const { membership, ...engine }: Engine = engines.redisSentinel;
  const plan: typeof membership.plan = (snapshot) => edit(membership.plan(snapshot));
  return { engines: { redisSentinel: { ...engine, membership: { ...membership, plan } } } };
}

const setting = (...texts: string[]) => ({ settings: texts.map(parseSetting) });
const differing = (results: unknown[][]) =>
  results.flatMap((found, index) => (found.length > 0 ? [index] : []));

test("unchanged code plans every pass the same", () => {
  expect(redis.length).toBeGreaterThan(4);
  expect(replayAll([...redis, ...retention]).flat()).toEqual([]);
});

test("a change to a plan shows in exactly the passes that it affects", () => {
  const keepsFinishedPods = edited((plan) => ({
    ...plan,
    repairs: plan.repairs.filter(({ id }) => !id.startsWith("delete/")),
  }));
  const results = replayAll(redis, keepsFinishedPods);

  expect(differing(results)).toEqual([eviction]);
  expect(results[eviction]).toEqual([
    {
      what: "repair delete/sentinel-a",
      recorded: expect.stringContaining("delete Pod sentinel-a"),
      replayed: undefined,
    },
  ]);
});

const eachAction = (change: object) => (plan: Plan) => ({
  ...plan,
  repairs: plan.repairs.map((repair) => ({
    ...repair,
    actions: repair.actions.map((action) => ({ ...action, ...change })),
  })),
});

test.each<[string, (plan: Plan) => Plan]>([
  ["state", (plan) => ({ ...plan, state: "Other" })],
  ["ready", (plan) => ({ ...plan, ready: !plan.ready })],
  ["lookAgainMs", (plan) => ({ ...plan, lookAgainMs: 7 })],
  ["figures", (plan) => ({ ...plan, figures: { added: 1 } })],
  ["memory", (plan) => ({ ...plan, memory: { formed: false } })],
  ["order of repairs", (plan) => ({ ...plan, repairs: plan.repairs.toReversed() })],
  ["member redis-0", (plan) => ({ ...plan, members: [] })],
  ["finding SentinelPodFinished on sentinel-a", (plan) => ({ ...plan, findings: [] })],
  [
    "repair delete/sentinel-a: action delete Pod sentinel-a: resourceVersion",
    eachAction({ resourceVersion: "0" }),
  ],
])("a change to %s is a difference, and is no mere wording", (what, edit) => {
  const found = replayAll(redis, { ...edited(edit), ignoreWording: true })[eviction]!;

  expect(found.filter((difference) => difference.what.startsWith(what))).not.toEqual([]);
});

test("new wording is a difference unless it is ignored", () => {
  const reworded = edited((plan) => ({
    ...eachAction({ reason: "Because." })(plan),
    summary: "So it is.",
    findings: plan.findings.map((finding) => ({ ...finding, message: `Note: ${finding.message}` })),
  }));

  expect(differing(replayAll(redis, reworded))).toHaveLength(redis.length);
  expect(replayAll(redis, { ...reworded, ignoreWording: true }).flat()).toEqual([]);
});

test("a reworded loss is mere wording, and a graver one is not", () => {
  const loss = { id: "a", severity: "warning", message: "Gone." } as const;
  const recorded = { ...redis[0]!, plan: { ...redis[0]!.plan, losses: [loss] } };
  const replayedAs = (change: object) =>
    replayAll([recorded], {
      ...edited((plan) => ({ ...plan, losses: [{ ...loss, ...change }] })),
      ignoreWording: true,
    }).flat();

  expect(replayedAs({ message: "Lost." })).toEqual([]);
  expect(replayedAs({ severity: "critical" })).toMatchObject([{ what: "losses[0].severity" }]);
});

test("a plan that throws is a difference, and a snapshot that cannot be read is a bad file", () => {
  const throwing = edited(() => {
    throw new Error("oops");
  });
  const torn = { ...redis[0]!, snapshot: { ...redis[0]!.snapshot, seen: {} } };

  expect(replayAll(redis, throwing)[0]).toMatchObject([{ replayed: "none: the plan fails (oops)" }]);
  expect(() => replayAll([torn])).toThrow("j.jsonl:7: the snapshot has a bad seen.redis");
});

describe("--set", () => {
  test("a lower limit shows what would have been deleted, and leaves other clusters alone", () => {
    const results = replayAll(
      [...redis, ...retention],
      setting("spec.retention.revisionHistoryLimit=1", "spec.retention.gracePeriod=0s"),
    );
    const deletes = results
      .flat()
      .flatMap(({ what, recorded, replayed }) =>
        recorded ? [] : (`${what} ${replayed}`.match(/delete \w+ \w+/g) ?? []),
      );

    expect(results.slice(0, redis.length).flat()).toEqual([]);
    expect(deletes).toContain("delete StatefulSet v1");
    expect(deletes).not.toContain("delete StatefulSet v3");
  });

  test.each([
    ["mode=observe", "observe"],
    ["mode=approve", "approval"],
    ["paused=true", "paused"],
    ["actAfter=5m", "act-after"],
  ])("%s shows what the guard would have held back", (text, cause) => {
    expect(replayAll(redis, setting(text))[eviction]).toContainEqual({
      what: "repair delete/sentinel-a",
      recorded: "runs",
      replayed: `held back (${cause})`,
    });
  });

  test("the recorded value changes nothing", () => {
    expect(replayAll(redis, setting("mode=heal")).flat()).toEqual([]);
  });

  test.each([
    ["mode", "is not FIELD=VALUE"],
    ["limit=1", "a spec has no field limit"],
    ["__proto__.x=1", "a spec has no field __proto__"],
    ["mode=[", "not valid YAML"],
    ["mode=fix", "spec.mode"],
    ["retention.limit=1", 'Unrecognized key: "limit"'],
  ])("%s is refused", (text, message) => {
    expect(() => replayAll(retention, setting(text))).toThrow(message);
  });
});
