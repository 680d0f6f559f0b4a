import { expect, test } from "vitest";
import { lossOf } from "./losses.ts";
import { type Process, record, type Sighting } from "./processes.ts";

type Pod = "a" | "b" | "c";
const [blank, holding] = [Buffer.from([0]), Buffer.from([0x40])];

/** `a` is the master of `b` and `c`. Each step takes three seconds. */
function cluster() {
  const processes = new Map<string, Process>();
  const alive = new Set<string>(["a", "b", "c"]);
  let now = 0;
  let write = { id: 1, at: 0, runId: "a" };

  function see(pod: Pod, news: Partial<Sighting> = {}) {
    const first = { pod, ip: pod, runId: pod, replid: "", sentinelOrders: 0, writes: blank };
    record(processes, { ...(processes.get(pod)?.last ?? first), ...news, at: (now += 3000) });
  }
  see("a");
  see("b", { follows: "a" });
  see("c", { follows: "a" });

  return {
    /** `a` acknowledges the write, and it is seen on `holders`. */
    writes(...holders: Pod[]) {
      write = { ...write, at: (now += 3000) };
      for (const pod of holders) see(pod, { writes: holding });
    },
    promotes(pod: Pod, by: "sentinel" | "reknit") {
      see(pod);
      see(pod, { follows: undefined, sentinelOrders: by === "sentinel" ? 1 : 0 });
    },
    syncs: (pod: Pod) => see(pod, { follows: "b", writes: blank }),
    ends: (pod: Pod) => alive.delete(pod),
    kind: () => lossOf(write, processes, [...alive]).kind,
  };
}

test("a write whose only holder dies had no copy", () => {
  const redis = cluster();
  redis.writes("a");
  redis.ends("a");
  redis.promotes("b", "sentinel");
  redis.syncs("c");

  expect(redis.kind()).toBe("no-copy");
});

test.each(["sentinel", "reknit"] as const)(
  "a write had a copy if %s promotes the replica without it",
  (by) => {
    const redis = cluster();
    redis.writes("a", "c");
    redis.ends("a");
    redis.promotes("b", by);
    redis.syncs("c");

    expect(redis.kind()).toBe("had-a-copy");
  },
);

test.each([
  ["sentinel", "cut-off"],
  ["reknit", "had-a-copy"],
] as const)("when %s replaces a running master, a write that only it held is %s", (by, kind) => {
  const redis = cluster();
  redis.writes("a");
  redis.promotes("b", by);
  redis.syncs("a");

  expect(redis.kind()).toBe(kind);
});

test("a write that a replaced master accepts and replicates is cut off", () => {
  const redis = cluster();
  redis.promotes("b", "sentinel");
  redis.writes("a", "c");
  redis.syncs("a");
  redis.syncs("c");

  expect(redis.kind()).toBe("cut-off");
});

test("a cut-off master is no excuse for a write that a replica had before the election", () => {
  const redis = cluster();
  redis.writes("a", "c");
  redis.promotes("b", "sentinel");
  redis.syncs("a");
  redis.syncs("c");

  expect(redis.kind()).toBe("had-a-copy");
});

test("a discarded copy counts, though its process ends later", () => {
  const redis = cluster();
  redis.writes("a", "c");
  redis.ends("a");
  redis.syncs("c");
  redis.ends("c");

  expect(redis.kind()).toBe("had-a-copy");
});

test("the master had a copy, though it was discarded between two sightings", () => {
  const redis = cluster();
  redis.writes();
  redis.syncs("a");
  redis.ends("a");

  expect(redis.kind()).toBe("had-a-copy");
});
