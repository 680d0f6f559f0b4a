import * as z from "zod";
import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { servicesConcern } from "../services/concern.ts";
import { finding } from "./catalogue.ts";
import type { DialCql } from "./client.ts";
import { dialCql } from "./dial.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { needs } from "./plan/services.ts";
import { readSeedLists, type SeedList, seedListSchema } from "./seed-lists.ts";
import { type Memory, memorySchema, type Seen, seenSchema } from "./snapshot.ts";
import { type CassandraSpec, cassandraSpecSchema } from "./spec.ts";

export function cassandraEngine(dial: DialCql): Engine<CassandraSpec> {
  const membership: Concern<CassandraSpec, Seen, Memory> = {
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    observe: (context) => observe(dial, context),
    plan,
  };
  return {
    spec: cassandraSpecSchema,
    pods: ({ nodes }) => [{ role: "member", selector: nodes.selector }],
    membership,
    discovery: () => import("./discover.ts"),
    services: servicesConcern<CassandraSpec, SeedList[]>({
      selector: ({ nodes }) => nodes.selector,
      needs,
      extra: { schema: z.array(seedListSchema), observe: readSeedLists },
    }),
  };
}

export const cassandra = cassandraEngine(dialCql);
