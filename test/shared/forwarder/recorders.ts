import { type ClusterEvent, eventSchema, functionOf } from "../../../shared/model/event.ts";

export function summary(event: ClusterEvent) {
  return [functionOf(event), event.subject, event.data?.reason, event.data?.object?.name]
    .filter(Boolean)
    .join(" ");
}

export function recordingQueue() {
  const queue = {
    events: [] as ClusterEvent[],
    down: false,
    sent: () => queue.events.map(summary),
    async send(events: ClusterEvent[]): Promise<ClusterEvent[]> {
      if (queue.down) throw new Error("connect ECONNREFUSED");
      queue.events.push(...events.map((event) => eventSchema.parse(event)));
      return [];
    },
  };
  return queue;
}

export function recordingLog() {
  const lines: string[] = [];
  const write = (message: string, fields = {}) => void lines.push(`${message} ${JSON.stringify(fields)}`);
  return { info: write, warn: write, error: write, text: () => lines.join("\n") };
}
