import { randomBytes } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { digest } from "../base/digest.ts";

/** A name for a Lease's holder, as HOST_NONCE_PID_TABLE. The nonce tells apart two that have the same process id. */
export function processIdentity(): string {
  return [hostname(), randomBytes(4).toString("hex"), process.pid, processTable() ?? "unknown"].join("_");
}

/** True only on proof: the holder ran among the processes that this one can see, and is no longer one of them. */
export function hasEnded(identity: string): boolean {
  const [, pid, table] = /_([1-9]\d*)_([0-9a-f]{16})$/.exec(identity) ?? [];
  if (pid === undefined || table !== processTable()) return false;
  try {
    // Signal 0 only asks whether it exists.
    process.kill(Number(pid), 0);
    // A killed process stays in the table, in state Z, until its parent collects it.
    return /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    return error instanceof Error && "code" in error && error.code === "ESRCH";
  }
}

/** A hash of the host, boot and container. Processes that share it can check each other by id. Only Linux has one. */
function processTable(): string | undefined {
  try {
    // A /proc that was mounted for another container would list other processes.
    if (readlinkSync("/proc/self") !== String(process.pid)) return undefined;
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8");
    return digest([hostname(), boot, readlinkSync("/proc/self/ns/pid")]);
  } catch {
    return undefined;
  }
}
