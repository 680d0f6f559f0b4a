import { expect, test } from "vitest";
import { askColumn, viewFrom } from "../../lab/mysql/ask.ts";
import { killServers, release, replacePod, replacePodAndVolume } from "../../lab/mysql/faults.ts";
import { memberPods } from "../../lab/mysql/manifests.ts";
import type { SharedGroup } from "./group.ts";

/** The losses that a group must come through in either mode. */
export function testLosses(group: SharedGroup) {
  test.each(memberPods)("rejoins %s after it is deleted", async (pod) => {
    await replacePod(group.lab(), pod);

    await group.expectWhole();
    expect(await group.sent("join")).toContain(pod);
    expect(await group.sent("bootstrap")).toEqual([]);
  });

  test("rejoins a member that is deleted with its volume", async () => {
    const uuid = () => askColumn(group.lab(), "db-1", "SELECT @@server_uuid");
    const before = await uuid();

    await replacePodAndVolume(group.lab(), "db-1");

    await group.expectWhole();
    expect(await uuid()).not.toEqual(before);
  });

  test("recovers from two killed at once, and forces nothing while one of them cannot be seen", async () => {
    const lab = group.lab();
    const [primary] = await group.primaries();
    const [unseen, survivor] = memberPods.filter((pod) => pod !== primary) as [string, string];

    await killServers(lab, [primary!, unseen], unseen);

    await group.untilFinding(
      "QuorumBlocked",
      new RegExp(`cannot see ${unseen} \\(port 3306 refuses connections\\), which`),
    );
    expect(await group.sent("force-quorum")).toEqual([]);
    expect(await viewFrom(lab, survivor)).toContainEqual(expect.stringContaining("UNREACHABLE"));

    await release(lab, unseen);

    await group.expectWhole();
  });

  test("recovers from all three killed, and bootstraps nothing while one of them cannot be seen", async () => {
    const lab = group.lab();

    await killServers(lab, memberPods, "db-2");

    await group.untilFinding("BootstrapBlocked", /cannot see db-2 \(port 3306 refuses connections\), which/);
    expect(await group.sent("bootstrap")).toEqual([]);
    expect([await viewFrom(lab, "db-0"), await viewFrom(lab, "db-1")]).toEqual([[], []]);
    // Reknit's user has no grant on the table.
    expect(await group.seenOf("db-0")).toContainEqual(expect.objectContaining({ hasTables: true }));

    await release(lab, "db-2");

    await group.expectWhole();
    expect(await group.sent("bootstrap")).toHaveLength(1);
    for (const pod of memberPods)
      expect(await askColumn(lab, pod, "SELECT @@group_replication_bootstrap_group")).toEqual(["0"]);
  });
}
