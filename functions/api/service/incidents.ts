import * as z from "zod";
import type { Caller } from "../../../shared/fleet/access/token.ts";
import { describeIncident, recordingOf } from "../../../shared/fleet/incidents/describe.ts";
import type { Group } from "../../../shared/fleet/incidents/group.ts";
import { incidentIdSchema, timeOfId } from "../../../shared/fleet/incidents/id.ts";
import type { Incident } from "../../../shared/fleet/incidents/incident.ts";
import { incidentAt, listIncidents } from "../../../shared/fleet/incidents/read.ts";
import type { Page } from "../../../shared/fleet/state/lists.ts";
import { rowAsOf } from "../../../shared/fleet/state/views.ts";
import { type ClusterKey, clusterKeySchema } from "../../../shared/model/names.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { badInput, Problem } from "../problem.ts";
import { cursorOf, type Paging, placeOf } from "../queries.ts";
import { allowedKey } from "./rights.ts";

export interface IncidentReads {
  /** Newest first. */
  incidents(key: ClusterKey, paging: Paging): Promise<Page<Incident>>;
  /** The incident that was open at the id's time. */
  incident(key: ClusterKey, id: string): Promise<Incident>;
  incidentRecording(key: ClusterKey, id: string): Promise<string>;
}

export function incidentReads(dependencies: ApiDependencies, caller: Caller): IncidentReads {
  const { journal, fleet } = dependencies;

  async function describe(group: Group): Promise<Incident> {
    const now = new Date(dependencies.now()).toISOString();
    if (group.endedAt !== undefined) return describeIncident(group, now);
    // The journal is as quiet for a cluster that cannot be seen, or is gone, as for one that has not changed.
    const row = await fleet.cluster(clusterKeySchema.parse(group.first));
    const isSeen = row && !rowAsOf(row, now).stale;
    return describeIncident(group, now, isSeen ? undefined : (row?.checkedAt ?? group.first.time));
  }

  async function find(given: ClusterKey, id: string): Promise<Group> {
    const key = allowedKey(caller, given);
    const { error } = incidentIdSchema.safeParse(id);
    if (error) throw badInput(error);
    const group = await incidentAt(journal, key, timeOfId(id));
    if (!group) throw new Problem("NotFound", "The journal has no such incident. It may have expired.");
    return group;
  }

  return {
    async incidents(given, { limit, cursor }) {
      const key = allowedKey(caller, given);
      const to = placeOf(cursor, z.regexes.datetime({ precision: 3 }));
      const { groups, next } = await listIncidents(journal, key, { limit, to });
      return { items: await Promise.all(groups.map(describe)), next: cursorOf(next) };
    },
    incident: async (key, id) => describe(await find(key, id)),
    incidentRecording: async (key, id) => recordingOf(await find(key, id)),
  };
}
