import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { targetOf } from "../../../engine-kit/actions.ts";
import type { StatefulSet } from "../../../kubernetes/objects.ts";
import type { Finding } from "../../../model/plan.ts";
import type { SeedList } from "../seed-lists.ts";
import type { Seeding } from "../seeding.ts";

// These need the pods restarted, which is for a person to do.

const howToRename =
  "serviceName cannot be edited. To migrate, one pool at a time: delete the StatefulSet with --cascade=orphan, " +
  "create it again with its own name as serviceName and updateStrategy OnDelete, then delete its pods one by one, " +
  "waiting for each to be ready. Reknit creates the new Service.";

export function serviceNameFaults(
  statefulSets: StatefulSet[],
  seedServices: string[],
  operator: Seeding["operator"],
): Finding[] {
  const active = statefulSets.filter(({ metadata }) => !metadata.deletionTimestamp);
  return [...groupBy(active, ({ spec }) => spec.serviceName)].flatMap(([serviceName, sets]): Finding[] => {
    if (serviceName === "") return sets.map(unnamed);
    const forSeeds = seedServices.includes(serviceName);
    if (sets.length === 1 && !forSeeds) return [];

    const names = listNames(sets.map(({ metadata }) => metadata.name));
    const shared = { code: "ServiceNameShared", target: { kind: "Service", name: serviceName } };
    if (forSeeds) {
      const message = `The seeds Service ${serviceName} is the serviceName of ${names}, so only seeds have DNS names of their own. ${howToRename}`;
      return [{ ...shared, severity: "warning", message }];
    }
    const fact = `StatefulSets ${names} share the serviceName ${serviceName}, so no pool has a Service of its own.`;
    return operator === "cass-operator"
      ? [{ ...shared, severity: "info", message: `${fact} cass-operator means it so: leave it.` }]
      : [{ ...shared, severity: "warning", message: `${fact} ${howToRename}` }];
  });
}

function unnamed(set: StatefulSet): Finding {
  return {
    code: "ServiceNameEmpty",
    severity: "warning",
    message: `StatefulSet ${set.metadata.name} has no serviceName, so its pods have no DNS names. ${howToRename}`,
    target: targetOf("StatefulSet", set),
  };
}

export function fixedSeedList({ target, list }: SeedList, seedsHost: string): Finding {
  const subject = `${target.kind} ${target.name}`;
  const migrate = `To migrate, set it to ${seedsHost}, or remove it if the seeds are configured elsewhere, and restart the pods one at a time.`;
  if (list === "indirect") {
    const message = `${subject} sets CASSANDRA_SEEDS to a value that Reknit cannot see. It may be a fixed list. ${migrate}`;
    return { code: "FixedSeedList", severity: "info", message, target };
  }
  const message = `${subject} sets CASSANDRA_SEEDS to a fixed list, which goes stale as pools come and go. ${migrate}`;
  return { code: "FixedSeedList", severity: "warning", message, target };
}
