import { groupBy } from "../../shared/base/group-by.ts";
import { describeIncident, recordingOf } from "../../shared/fleet/incidents/describe.ts";
import { covers, type Group, groupIncidents } from "../../shared/fleet/incidents/group.ts";
import { timeOfId } from "../../shared/fleet/incidents/id.ts";
import { type Incident, incidentSchema } from "../../shared/fleet/incidents/incident.ts";
import type { Entry } from "../../shared/inspect/recording/format.ts";
import { type Filter, isOfCluster } from "../../shared/inspect/replay/filter.ts";
import { formatKey } from "../../shared/model/names.ts";
import type { ClusterPattern, FilterFlags } from "../flags/filter.ts";
import { type Client, oneCluster } from "../fleet-api.ts";
import { warn } from "../output/screen.ts";
import { entriesInFiles } from "../replay/files.ts";

export interface Source {
  /** Newest first. */
  latest(count: number): Promise<Incident[]>;
  one(id: string): Promise<Incident>;
  recording(id: string): Promise<string>;
}

export async function atServer(client: Client, cluster: ClusterPattern, flags: FilterFlags): Promise<Source> {
  const path = `/v1/clusters/${formatKey(await oneCluster(client, cluster, flags))}/incidents`;
  return {
    async latest(count) {
      const found: Incident[] = [];
      for await (const incident of client.list(path, { limit: String(Math.min(count, 100)) }, incidentSchema))
        if (found.push(incident) === count) break;
      return found;
    },
    one: (id) => client.get(`${path}/${id}`, {}, incidentSchema),
    recording: (id) => client.download(`${path}/${id}/recording`),
  };
}

export async function inFiles(paths: string[], filter: Filter): Promise<Source> {
  const entries: Entry[] = [];
  const reading = { site: "local", namespace: "default", warn, onUndescribed() {} };
  for await (const { entry } of entriesInFiles(paths, reading))
    if (isOfCluster(entry, filter)) entries.push(entry);
  entries.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  const groups = [...groupBy(entries, formatKey).values()]
    .flatMap(groupIncidents)
    .toSorted((a, b) => b.id.localeCompare(a.id));
  // A file cannot show that an open incident went on after its last line.
  const describe = (group: Group): Incident => describeIncident(group, entries.at(-1)?.time ?? "");

  function find(id: string): Group {
    const [group, ...others] = groups.filter((each) => covers(each, timeOfId(id)));
    if (!group) throw new Error(`The journal has no incident ${id} of that cluster.`);
    if (others.some(({ first }) => formatKey(first) !== formatKey(group.first)))
      throw new Error(`More than one cluster fits. Name one in full, such as ${formatKey(group.first)}.`);
    return group;
  }

  return {
    latest: async (count) => groups.slice(0, count).map(describe),
    one: async (id) => describe(find(id)),
    recording: async (id) => recordingOf(find(id)),
  };
}
