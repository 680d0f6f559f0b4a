import { listNames } from "../../../base/list-names.ts";
import { remember } from "../../../engine-kit/actions.ts";
import { brokenBy, notReady, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Plan } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { isBitnami, isOpstree } from "../makers.ts";
import { evenShare } from "../slots.ts";
import type { Memory } from "../snapshot.ts";
import { podsThatMayReturn } from "./fate.ts";
import { lossOfCluster } from "./losses.ts";
import { spread } from "./placement.ts";
import { isSpare } from "./spares.ts";
import { to } from "./steps.ts";
import type { View } from "./view.ts";

// Gives blank servers their slots. The ordinary repairs then introduce them, and attach the rest as replicas.

/** These charts and operators form the cluster themselves, and two at once would hand out the slots twice. */
const makersFirstSeconds = 60;

export function form(view: View): Plan<never> {
  const { servers, spec, cluster, seen } = view;
  const count = spec.shards ?? Math.max(Math.floor(servers.length / 2), Math.min(servers.length, 3));
  const obstacle = obstacleTo(count, view);
  const losses = podsThatMayReturn(view).length > 0 ? [] : lossOfCluster(view);
  if (obstacle !== undefined)
    return {
      ...brokenBy(finding("WaitingToForm", `No server has slots, and ${obstacle}.`), "No server has slots."),
      losses,
    };

  const masters = spread(servers, seen.nodeFacts).slice(0, count);
  const forming = Object.fromEntries(masters.map(({ id }, at) => [id, evenShare(at, count)]));
  const placed = Object.fromEntries(servers.map(({ name }) => [name, ""]));
  const intent = remember(
    cluster,
    { servers: {}, forming, placed } satisfies Memory,
    "Record which master gets which slots.",
  );
  const risk = Object.values(view.memory.servers).some(({ hadKeys }) => hadKeys)
    ? "The cluster had keys, and will be served again with none."
    : undefined;
  const planned = notReady("NotFormed", "No server has slots.", {
    findings: [finding(risk ? "SlotsLost" : "NotFormed", `All ${servers.length} servers are blank.`)],
    repairs: [{ id: "form", risk, actions: [intent, ...assignments(forming, view)] }],
  });
  return { ...planned, losses };
}

function obstacleTo(count: number, view: View): string | undefined {
  const { servers } = view;
  const awaited = podsThatMayReturn(view);
  if (awaited.length > 0) return `${listNames(awaited)} must answer first, since it may hold the cluster`;
  const unfit = servers.find((server) => !isSpare(server, view) || server.self.follows !== undefined);
  if (unfit) return `${unfit.name} is terminating, or already knows other servers`;
  if (count > servers.length) return `there are fewer pods than the ${count} shards of the spec`;
  const hasMaker = servers.some(
    ({ pod: { metadata } }) => isBitnami(metadata.labels) || isOpstree(metadata.labels),
  );
  return hasMaker && servers.some(({ uptimeSeconds }) => uptimeSeconds < makersFirstSeconds)
    ? "its chart or operator gets a minute to form the cluster"
    : undefined;
}

/** For the pass after one that died half way. */
export function resumeForming(view: View): PlanPart {
  const actions = assignments(view.memory.forming ?? {}, view);
  if (actions.length === 0) return {};
  return {
    findings: [finding("NotFormed", "Some masters have no slots yet.")],
    repairs: [{ id: "form", resumes: true, actions }],
  };
}

function assignments(forming: NonNullable<Memory["forming"]>, { servers }: View): Command[] {
  return Object.entries(forming).flatMap(([id, range], at) => {
    const master = servers.find(
      (server) => server.id === id && server.self.slots.length === 0 && server.self.follows === undefined,
    );
    return master
      ? [{ verb: "assign", ...to(master, "The cluster is new."), slots: [range], epoch: at + 1 }]
      : [];
  });
}
