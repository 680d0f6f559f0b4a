import * as z from "zod";
import { minutes } from "../../base/duration.ts";
import { type Fault, faultSchema, type Topic, topicSchema } from "./alert.ts";
import type { Sink } from "./config.ts";
import { takes } from "./routing.ts";
import { repeatMs } from "./sinks/alertmanager.ts";

/** How much is kept for a sink that is down. Beyond this, it never hears of faults that are already over. */
const kept = { resolvedMs: 24 * 3_600_000, episodes: 10 };
const refusalRetryMs = minutes(5);

/** How far one sink has been told of one episode. */
const deliverySchema = z.object({
  /** The last that the sink accepted. */
  status: z.enum(["firing", "resolved"]).optional(),
  at: z.number(),
  /** The sink turned down the try at that time. */
  refused: z.boolean().optional(),
});
export type Delivery = z.infer<typeof deliverySchema>;

const episodeSchema = faultSchema.extend({
  raisedAt: z.number(),
  resolvedAt: z.string().optional(),
  /** An earlier process raised it, so the sinks are assumed to know of it. */
  inherited: z.boolean().optional(),
  /** By sink. */
  told: z.record(z.string(), deliverySchema),
});
export type Episode = z.infer<typeof episodeSchema>;

/**
 * An episode is one firing of an alert, with its resolution. It is kept until every sink has been told of both.
 * The oldest comes first, and only the last can be open.
 */
export const alertSchema = z.object({ topic: topicSchema, episodes: z.array(episodeSchema) });
export type Alert = z.infer<typeof alertSchema>;

export interface DueNotice {
  topic: Topic;
  episode: Episode;
  status: "firing" | "resolved";
  /** The lowest goes first. */
  order: number;
}

export function openEpisode(alert: Alert | undefined): Episode | undefined {
  return alert?.episodes.find(({ resolvedAt }) => resolvedAt === undefined);
}

/** A fault that changes while it stands is the same episode, so nobody is told twice. */
export function raised(last: Alert | undefined, topic: Topic, fault: Fault, now: number): Alert | undefined {
  const { code, message, advice } = fault;
  const open = openEpisode(last);
  if (open?.code === code && open.message === message) return last;
  if (last && open) return withEpisode(last, open, (episode) => ({ ...episode, code, message, advice }));

  const earlier = last?.episodes ?? [];
  const dropped = earlier.length < kept.episodes ? undefined : earlier.find((past) => !owesResolution(past));
  const raisedAt = Math.max(now, (earlier.at(-1)?.raisedAt ?? 0) + 1);
  return {
    topic,
    episodes: [...earlier.filter((past) => past !== dropped), { ...fault, raisedAt, told: {} }],
  };
}

export function resolved(last: Alert | undefined, now: number): Alert | undefined {
  const open = openEpisode(last);
  if (!last || !open) return last;
  // Alertmanager refuses an end before the start, and the two may be by different clocks.
  const resolvedAt = new Date(Math.max(now, Date.parse(open.since) || 0)).toISOString();
  return withEpisode(last, open, (episode) => ({ ...episode, resolvedAt }));
}

export function withEpisode(alert: Alert, { raisedAt }: Episode, edit: (episode: Episode) => Episode): Alert {
  return { ...alert, episodes: alert.episodes.map((one) => (one.raisedAt === raisedAt ? edit(one) : one)) };
}

/** The next thing to tell a sink about a topic. Later ones wait for it, which keeps them in order. */
export function dueNotice(sink: Sink, { topic, episodes }: Alert, now: number): DueNotice | undefined {
  const episode = episodes.find((one) => isFor(sink, topic, one));
  if (!episode) return undefined;
  const told = deliveryTo(episode, sink) ?? { at: 0 };
  if (told.refused && now - told.at < refusalRetryMs) return undefined;
  if (!told.status && !episode.inherited)
    return { topic, episode, status: "firing", order: episode.raisedAt };
  if (episode.resolvedAt)
    return { topic, episode, status: "resolved", order: Date.parse(episode.resolvedAt) };
  const isDue = sink.type === "alertmanager" && now - told.at >= repeatMs;
  // A repeat tells nothing new, so it goes after every other notice.
  return isDue ? { topic, episode, status: "firing", order: now + told.at } : undefined;
}

export function withoutFinished(last: Alert | undefined, sinks: Sink[], now: number): Alert | undefined {
  if (!last) return undefined;
  const episodes = last.episodes.filter(
    (one) =>
      one.resolvedAt === undefined ||
      sinks.some(
        (sink) =>
          isFor(sink, last.topic, one) &&
          // An incident that was opened is always closed, however late.
          (deliveryTo(one, sink)?.status === "firing" ||
            now - Date.parse(one.resolvedAt ?? "") < kept.resolvedMs),
      ),
  );
  if (episodes.length === last.episodes.length) return last;
  return episodes.length > 0 ? { ...last, episodes } : undefined;
}

export function deliveryTo({ told }: Episode, { name }: Sink): Delivery | undefined {
  return Object.hasOwn(told, name) ? told[name] : undefined;
}

/** Whether the sink has more to hear of it. One that was told of a fault is told of its end, even if the routes have changed. */
function isFor(sink: Sink, topic: Topic, episode: Episode): boolean {
  const status = deliveryTo(episode, sink)?.status;
  return status ? status === "firing" : takes(sink, topic);
}

function owesResolution({ told }: Episode): boolean {
  return Object.values(told).some(({ status }) => status === "firing");
}
