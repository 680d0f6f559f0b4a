import type { Reply } from "../../shared/engine-kit/redis/client.ts";
import type { RedisProcess, SentinelProcess } from "./redis.ts";

const ok = { value: "OK" };

/** The commands about saves, pauses and passwords. */
export function upkeepReply(redis: RedisProcess, [name, verb, ...args]: string[]): Reply | undefined {
  if (name === "PING" && redis.failedSave)
    return {
      error: "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist",
    };
  if (verb === "LIST")
    return { value: `id=4 name=sentinel-cmd flags=b db=0 cmd=${redis.paused ? "publish" : "blpop"} ` };
  if (verb === "UNPAUSE" && redis.paused) redis.paused = false;
  else if (name === "BGSAVE") redis.failedSave = redis.failedSave === "broken" ? "broken" : undefined;
  else if (name === "ACL") redis.passwords?.push(args[1]!.slice(1));
  else if (verb === "SET") redis.config = { ...redis.config, [args[0]!]: args[1]! };
  else return undefined;
  return ok;
}

export function sentinelSettings(sentinel: SentinelProcess, [name, verb, action, ...args]: string[]): Reply {
  if (name === "ACL") sentinel.passwords?.push(args[0]!.slice(1));
  if (verb !== "CONFIG") return ok;
  const [key = "", value = ""] = args;
  if (action === "GET") {
    const settings = Object.entries(sentinel.config ?? {});
    return { value: settings.filter(([each]) => each.startsWith(key.replace("*", ""))).flat() };
  }
  sentinel.config = { ...sentinel.config, [key]: value };
  return ok;
}
