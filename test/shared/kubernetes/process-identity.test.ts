import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { hasEnded, processIdentity } from "../../../shared/kubernetes/process-identity.ts";

const onLinux = test.runIf(process.platform === "linux");
const identityOf = (pid: number | string | undefined) =>
  processIdentity().replace(/_\d+_([^_]+)$/, `_${pid}_$1`);

onLinux(
  "a process has ended once it is killed, but not while it is frozen, nor if it ran elsewhere",
  async () => {
    const child = spawn("sleep", ["60"]);
    onTestFinished(() => void child.kill("SIGKILL"));
    const identity = identityOf(child.pid);
    child.kill("SIGSTOP");
    expect(hasEnded(identity)).toBe(false);

    child.kill("SIGKILL");
    await once(child, "exit");

    expect(hasEnded(identity)).toBe(true);
    expect(hasEnded(identity.replace(/_[0-9a-f]+$/, "_0123456789abcdef"))).toBe(false);
  },
);

onLinux("one that its parent has not collected has ended too", async () => {
  const parent = spawn("sh", ["-c", "sleep 0.2 & echo $!; exec sleep 60"]);
  onTestFinished(() => void parent.kill("SIGKILL"));
  const [pid] = await once(parent.stdout, "data");

  await vi.waitFor(() => expect(hasEnded(identityOf(String(pid).trim()))).toBe(true), 10_000);
});

test.each(["", "reknit-7d9-x2_12345678", "holder of reknit/reknit", processIdentity()])(
  "the holder %# is not taken for ended",
  (identity) => expect(hasEnded(identity)).toBe(false),
);
