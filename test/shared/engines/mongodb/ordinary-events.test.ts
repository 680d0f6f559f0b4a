import { expect, test } from "vitest";
import type { Dial } from "../../../../shared/engines/mongodb/client.ts";
import { pods, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { arbiter, blankSite, healthySite } from "./site.ts";

test("a switchover goes ahead on a quiet set, whose last write no heartbeat has told of yet", async () => {
  const beforeHeartbeat =
    (dial: Dial): Dial =>
    async (...args) => {
      const { client, refusal } = await dial(...args);
      const command: typeof client.command = async (document) => {
        const reply = await client.command(document);
        if ("replSetGetStatus" in document)
          for (const { optime } of (reply as { members: { optime: { ts: { $timestamp: { t: number } } } }[] })
            .members)
            optime.ts.$timestamp.t -= 15;
        return reply;
      };
      return { client: { command }, refusal };
    };
  const site = await healthySite({ through: beforeHeartbeat });
  site.askForSwitchover("db-1");

  await site.pass();

  expect(site.primary()).toBe("db-1");
});

test("a stale member that has missed a change of password is not taken to be copying the data", async () => {
  const site = await healthySite();
  site.db.at("db-2").tooStale = true;
  site.db.at("db-2").volume.password = "the old one";

  expect(await site.run(360, 60)).toEqual(["MemberNotReplicating"]);
  expect(site.message("MemberNotReplicating")).toContain("refuses Reknit's login");
});

test("a blank arbiter is no loss while the data members' StatefulSet is being made again", async () => {
  const site = await healthySite({ replicas: 2, hasArbiter: true });
  site.kubernetes.remove(statefulSets, "db");
  ["db-0", "db-1"].forEach(site.deletePod);
  site.loseVolume(arbiter);

  await site.pass();

  expect(site.pages()).toEqual([]);
});

test.for([
  ["that the selector is pointed at is no loss", "green", []],
  ["that takes the pods' place under the same selector is a loss", "db", ["DataLost"]],
] as const)("another set %s", async ([, app, pages]) => {
  const site = await healthySite();
  const green = ["green-0", "green-1", "green-2"];
  site.kubernetes.remove(statefulSets, "db");
  site.wantedPods().forEach(site.deletePod);
  for (const name of green) {
    site.runPod(name);
    site.kubernetes.put(pods, { metadata: { name, labels: { app } } });
  }
  site.form(green);

  site.edit({ mongodb: { members: { selector: { matchLabels: { app } } } } });

  expect(await site.run(2)).toEqual(pages);
});

test("in approve mode, one approval initiates a set and makes its first user", async () => {
  const site = blankSite();
  site.edit({ mode: "approve" });
  await site.run(2);

  site.approve();
  await site.run(30, 2);

  expect(site.isWhole()).toBe(true);
});
