import { deflateSync, inflateSync } from "node:zlib";
import * as z from "zod";
import { digest } from "../../base/digest.ts";
import { commonRisk } from "../../engine-kit/audit/catalogue.ts";
import { loadEngine } from "../../engines/registry.ts";
import { type ClusterRow, clusterRowSchema, type SiteRow, siteRowSchema } from "../../fleet/state/rows.ts";

// Renewing a row costs five write units for each kilobyte: one for the row, and two for each index, where its entry
// moves. So rows are compressed until a healthy one, with its keys and all of its heals, fits in one kilobyte.

/** The text that most rows share, which zlib then leaves out. Never edit it: stored rows open only with these bytes. */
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
  .tuple([z.number(), z.number(), z.boolean().optional()])
  .transform(([time, afterMs, lostWrites]) => ({ time: new Date(time).toISOString(), afterMs, lostWrites }));

/** A risk is stored as three characters that follow from its code, and then its value. */
function shortCode(code: string): string {
  return digest(code).slice(0, 3);
}

async function unpackRisks(text: string, engine: string | undefined): Promise<ClusterRow["risks"]> {
  const codes = Object.keys({ ...commonRisk.entries, ...(await loadEngine(engine))?.audit?.risks?.entries });
  return text.split(",").flatMap((packed) => {
    const code = codes.find((known) => packed.startsWith(shortCode(known)));
    return code ? [{ code, ...(packed.length > 3 && { value: packed.slice(3) }) }] : [];
  });
}

const packedClusterSchema = clusterRowSchema.extend({
  heals: z.array(packedHealSchema),
  risks: z.string().optional(),
});

export function packRow(row: object): Uint8Array {
  return deflateSync(JSON.stringify(row), { dictionary });
}

function unpack(bytes: Uint8Array): unknown {
  return JSON.parse(inflateSync(bytes, { dictionary }).toString());
}

export function packCluster(row: ClusterRow): Uint8Array {
  const heals = row.heals.map(({ time, afterMs, lostWrites }) => [
    Date.parse(time),
    afterMs,
    ...(lostWrites ? [true] : []),
  ]);
  const risks = row.risks?.map(({ code, value = "" }) => shortCode(code) + value).join(",");
  return packRow({ ...row, heals, risks });
}

export async function unpackCluster(bytes: Uint8Array): Promise<ClusterRow> {
  const { risks, ...row } = packedClusterSchema.parse(unpack(bytes));
  return risks === undefined ? row : { ...row, risks: await unpackRisks(risks, row.engine) };
}

export function unpackSite(bytes: Uint8Array): SiteRow {
  return siteRowSchema.parse(unpack(bytes));
}
