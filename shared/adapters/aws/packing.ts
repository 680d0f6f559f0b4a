import { deflateSync, inflateSync } from "node:zlib";
import * as z from "zod";
import { type ClusterRow, clusterRowSchema, type SiteRow, siteRowSchema } from "../../fleet/state/rows.ts";

// DynamoDB charges a renewal five times for each kilobyte: once for the row, and twice for each index, where
// its entry moves. So a row is packed until a healthy one, with its keys and all its heals, fits in one.

/** What most rows have in common, which then takes no room. Stored rows open with no other: never edit it. */
const dictionary = Buffer.from(
  '{"namespace":"","name":"","engine":"","mode":"heal","paused":false,"state":"Healthy","summary":"",' +
    '"ready":true,"since":"","outdated":false,"concerns":[{"name":"membership","state":"Healthy",' +
    '"summary":"","ready":true},{"name":"services"},{"name":"retention"}],"members":[{"name":"","role":"",' +
    '"health":"ok","follows":""},{"name":"","role":"","health":"ok","note":""}],"findings":[],' +
    '"pendingPlans":[],"site":"","uid":"","health":"healthy","conditions":[{"type":"Ready","status":"True",' +
    '"reason":"Healthy","message":"","lastTransitionTime":"","observedGeneration":1},' +
    '{"type":"NeedsAttention","status":"False","reason":"NoPersonNeeded","message":"",' +
    '"lastTransitionTime":"","observedGeneration":1}],"figures":{},"heals":[],"checkedAt":"","staleAt":""}',
);

const packedHealSchema = z
  .tuple([z.number(), z.number()])
  .transform(([time, afterMs]) => ({ time: new Date(time).toISOString(), afterMs }));
const packedClusterSchema = clusterRowSchema.extend({ heals: z.array(packedHealSchema) });

function pack(row: object): Uint8Array {
  return deflateSync(JSON.stringify(row), { dictionary });
}

function unpack(bytes: Uint8Array): unknown {
  return JSON.parse(inflateSync(bytes, { dictionary }).toString());
}

export function packCluster(row: ClusterRow): Uint8Array {
  return pack({ ...row, heals: row.heals.map(({ time, afterMs }) => [Date.parse(time), afterMs]) });
}

export function unpackCluster(bytes: Uint8Array): ClusterRow {
  return packedClusterSchema.parse(unpack(bytes));
}

export function packSite(row: SiteRow): Uint8Array {
  return pack(row);
}

export function unpackSite(bytes: Uint8Array): SiteRow {
  return siteRowSchema.parse(unpack(bytes));
}
