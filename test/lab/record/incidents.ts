export interface Incident {
  file: string;
  /** The names of the tests that tell it, as a pattern. Left out for the whole file. */
  tests?: string;
  /** The recording starts at the first pass with this finding, which leaves the test's preparations out. */
  opensWith?: string;
}

export const incidents: Record<string, Incident> = {
  "sentinel-evicted": {
    file: "test/e2e/redis-sentinel/incident.test.ts",
    tests: "embedded.*(with Reknit off|points every sentinel|after its eviction reason)",
    opensWith: "SentinelPodFinished",
  },
  "first-member-cannot-rejoin": {
    file: "test/e2e/mysql/multi-primary.test.ts",
    tests: "forms a group|first-member-cannot-rejoin",
    opensWith: "NameNotResolving",
  },
  "bootstrap-loop": {
    file: "test/e2e/oceanbase/bootstrap-loop.test.ts",
    tests: "stays unformed|is bootstrapped once",
  },
  "load-balanced-cql": {
    file: "test/e2e/cassandra/load-balanced-cql.test.ts",
    tests: "observed:|healed:|only on opt-in",
  },
  "blue-green-leaks-volumes": { file: "test/e2e/emqx/blue-green.test.ts" },
  "master-restarts-empty": {
    file: "test/e2e/redis-cluster/no-volumes.test.ts",
    tests: "a master that restarts empty",
    opensWith: "MasterCameBackEmpty",
  },
  "four-members-become-two": {
    file: "test/e2e/mongodb/replica-set.test.ts",
    tests: "four that become two",
    opensWith: "QuorumLost",
  },
};
