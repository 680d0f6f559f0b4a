import type { JournalEntry } from "../../../../shared/model/journal.ts";
import { blueGreen, hour } from "../../../models/blue-green.ts";
import { redisSite } from "../../../models/redis-site.ts";

const trigger = (type: string, reason: string, name: string) => ({
  id: `${type} ${name}`,
  type: `dev.reknit.${type}`,
  reason,
  object: { kind: "Pod", name },
});

/** Real passes, a minute apart: a cluster forms, loses a sentinel to eviction, and then a replica. */
export async function redisJournal(evictionMessage = "Out of disk."): Promise<JournalEntry[]> {
  const site = redisSite();
  async function heal(...triggers: ReturnType<typeof trigger>[]) {
    site.advance(60_000);
    await site.pass({ triggers });
    site.settle();
    site.advance(1000);
    await site.pass();
  }
  await heal();
  site.stop("sentinel-a", { phase: "Failed", reason: "Evicted", message: evictionMessage });
  site.start("sentinel-d");
  await heal(trigger("sentinel.evicted", "Evicted", "sentinel-a"));
  site.start("redis-2");
  await heal(trigger("pod.deleted", "Deleted", "redis-2"));
  return site.entries;
}

/** Three retired revisions past their grace period, under a limit of three. */
export async function retentionJournal(): Promise<JournalEntry[]> {
  const site = blueGreen({ revisionHistoryLimit: 3 });
  for (const name of ["v1", "v2", "v3", "v4"]) {
    site.rollOut(name);
    await site.pass();
    site.advance(2 * hour);
  }
  await site.pass();
  return site.entries;
}

export const jsonLines = (entries: unknown[]) =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
