import * as z from "zod";
import type { Named } from "../../engine-kit/concern.ts";
import { claimSchema, metadataSchema } from "../../kubernetes/objects.ts";
import { claims, type Resource } from "../../kubernetes/resources.ts";
import { clonedSchema } from "./referrers.ts";
import type { SeenClaim } from "./snapshot.ts";

/** The names under which Kubernetes' own controllers write. */
const controllers = new Set(["kube-controller-manager", "k3s"]);

const managerSchema = z.object({
  manager: z.string().optional(),
  fieldsV1: z
    .object({ "f:spec": z.object({ "f:accessModes": z.unknown().optional() }).optional() })
    .optional(),
});

/** A claim must have access modes, and they cannot change, so whoever wrote them created it. */
function creatorIn(managers: z.infer<typeof managerSchema>[]): SeenClaim["creator"] {
  const writers = managers.filter(({ fieldsV1 }) => fieldsV1?.["f:spec"]?.["f:accessModes"] !== undefined);
  if (writers.length === 0) return undefined;
  return writers.every(({ manager = "" }) => controllers.has(manager)) ? "controller" : "other";
}

export interface ReadClaim extends Named {
  claim: SeenClaim;
  cloneOf: string[];
}

const schema = claimSchema
  .extend({
    metadata: metadataSchema.extend({ managedFields: z.array(managerSchema).nullish() }),
    spec: z.looseObject({ volumeName: z.string().optional() }).default({}),
  })
  .transform((object): ReadClaim => ({
    metadata: { name: object.metadata.name, uid: object.metadata.uid },
    claim: {
      ...claimSchema.parse(object),
      creator: creatorIn(object.metadata.managedFields ?? []),
      volume: object.spec.volumeName || undefined,
    },
    cloneOf: clonedSchema.parse(object.spec),
  }));

/** Claims, with who made each, its volume and what it is a clone of. */
export const claimsInDetail: Resource<ReadClaim> = { ...claims, schema };
