import { expect, test } from "vitest";
import { type Host, whyLabCannotStart } from "./support.ts";

const fit: Host = { platform: "linux", arch: "x64", uid: 0, cgroupV1: true, hasProgram: () => true };

test("a fit machine gives no reason", () => {
  expect(whyLabCannotStart(fit)).toBeUndefined();
});

test.each<[Partial<Host>, string]>([
  [{ platform: "darwin", arch: "arm64", uid: 501, cgroupV1: false }, "needs Linux"],
  [{ arch: "arm64" }, "x86-64"],
  [{ uid: 1000 }, "needs root"],
  [{ cgroupV1: false }, "cgroup v2"],
  [{ hasProgram: (name) => name !== "apt-get" }, "apt-get"],
  [{ hasProgram: (name) => name !== "micromamba" }, "micromamba-installation"],
])("%o is refused with: %s", (difference, reason) => {
  expect(whyLabCannotStart({ ...fit, ...difference })).toContain(reason);
});
