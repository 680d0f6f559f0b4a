import type { WebSocket } from "ws";
import { redisReply, sentinelReply } from "../../../models/redis.ts";
import type { Cluster } from "./cluster.ts";

/** A real INFO has some 200 fields, of which the models keep the few that Reknit reads. */
const unread = (count: number) =>
  Array.from({ length: count }, (_, index) => `unread_statistic_${index}:123456\r\n`).join("");
const unreadInfo = unread(200);
/** The sections that are asked for between passes, at about their real lengths. */
const sections: Record<string, string> = {
  clients: `connected_clients:7\r\nmaxclients:10000\r\n${unread(10)}`,
  memory: unread(55),
  errorstats: "",
};

/** The kubelet's channel protocol, with a pod's server speaking RESP behind it. */
export function forwardPort(tunnel: WebSocket, cluster: Cluster, pod: string, onCommands: () => void) {
  function reply(words: string[]) {
    const { redis, sentinel } = cluster.hosts.get(pod) ?? {};
    if (words[0] === "PING") return "+PONG\r\n";
    if (!redis && !sentinel) return "-ERR the pod is gone\r\n";
    if (words[0] === "AUTH") return "+OK\r\n";
    const section = words[0] === "INFO" ? sections[words[1] ?? ""] : undefined;
    if (section !== undefined) return encode(section);
    const { network } = cluster;
    const answer = redis ? redisReply(redis, words, network) : sentinelReply(sentinel!, words, network);
    if ("error" in answer) return `-${answer.error}\r\n`;
    return encode(
      words[0] === "INFO" && !["replication", "sentinel"].includes(words[1] ?? "")
        ? `${String(answer.value)}${unreadInfo}`
        : answer.value,
    );
  }

  for (const channel of [0, 1]) tunnel.send(Buffer.of(channel, 0, 0));
  // A frame holds whole commands, since the driver sends each pipeline in one write.
  tunnel.on("error", () => {});
  tunnel.on("message", (frame: Buffer) => {
    tunnel.send(Buffer.from(`\0${decode(frame.subarray(1).toString()).map(reply).join("")}`));
    onCommands();
  });
}

function decode(text: string) {
  return text
    .split(/^\*\d+\r\n/m)
    .slice(1)
    .map((command) => command.split("\r\n").filter((_, line) => line % 2 === 1));
}

function encode(value: unknown): string {
  if (Array.isArray(value)) return `*${value.length}\r\n${value.map(encode).join("")}`;
  return typeof value === "number" ? `:${value}\r\n` : `$${String(value).length}\r\n${String(value)}\r\n`;
}
