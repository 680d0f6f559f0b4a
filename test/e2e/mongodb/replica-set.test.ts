import { execa } from "execa";
import { expect, inject, onTestFinished, test } from "vitest";
import { selfSignedCertificate } from "../../certificate.ts";
import { mongodbStatefulSet } from "../../lab/mongodb/manifests.ts";
import { startWriter } from "../../lab/mongodb/writer.ts";
import { untilReported } from "../harness/findings.ts";
import { podsUpTo, sharedSet } from "./set.ts";

// Each test goes on from the set that the one before it left.

const three = podsUpTo(3);
const set = sharedSet({
  name: "mongodb",
  pods: three,
  async layout({ namespace }) {
    const names = ["db", "peers"].map((service) => `*.${service}.${namespace}.svc.cluster.local`);
    return { certificate: await selfSignedCertificate(["127.0.0.1", ...names]) };
  },
  workloads: (layout) => [mongodbStatefulSet(layout)],
});

interface Ended {
  exitCode?: number;
  stdout: string;
  stderr: string;
}

/** On a busy machine a probe can time out, or the secondaries can stall. The primary then rightly stays. */
function wasTooBusy({ exitCode, stderr }: Ended) {
  return exitCode === 1 || stderr.includes("No electable secondaries caught up");
}

async function switchOver(to: string, isOver = (ended: Ended) => !wasTooBusy(ended)) {
  const command = [inject("command"), "switchover", "db", "--to", to, "--yes"];
  const options = { reject: false, env: { KUBECONFIG: set.lab.kubeconfig } };
  return set.lab.untilValue<Ended>(
    `the switchover to ${to} is over`,
    () => execa(process.execPath, command, options),
    isOver,
  );
}

const makePrimary = (pod: string) => switchOver(pod, ({ exitCode }) => exitCode === 0);

/** A secondary may copy from another. If that one stops, MongoDB takes 30 seconds to choose again, and majority writes wait. */
async function keepFromCopying(pod: string, stopped: string) {
  const { syncSourceHost } = await set.clients.ask(pod, { replSetGetStatus: 1 });
  if (!syncSourceHost.startsWith(`${stopped}.`)) return;
  const { primary } = await set.clients.ask(pod, { hello: 1 });
  await set.clients.ask(pod, { replSetSyncFrom: primary });
}

/** Reknit sees only what is left, as it would after a change that was too quick for it. */
async function whilePaused(change: () => Promise<unknown>) {
  await set.edit({ paused: true });
  await change();
  await set.edit({ paused: false });
}

async function scaleUntilNoPrimary(replicas: number) {
  await set.scale(replicas);
  await untilReported(set.lab, "db", "QuorumLost");
}

test("blank servers with a key file and TLS are initiated once, and get their first user", async () => {
  await set.expectWhole(three);

  expect(await set.done(0)).toEqual(["initiate db-0", expect.stringMatching(/^create-user/)]);
});

test("the primary moves to each member that is asked for, and loses no write that only it acknowledged", async () => {
  const hasty = startWriter(set.clients, three, { w: 1 });
  onTestFinished(() => hasty.stop());
  const first = await set.untilWhole(three);

  // MongoDB itself would hand over to the first member in the list.
  for (const target of [three.findLast((pod) => pod !== first)!, first]) {
    expect(await switchOver(target)).toMatchObject({
      exitCode: 0,
      stdout: `${target} is the primary, and takes writes.`,
    });
    await set.untilWrites();
  }

  expect(await set.lab.until("the primary answers", () => hasty.lackedBy(first))).toEqual([]);
  await set.expectWhole(three);
});

test("a new pod is added, and four that become two are forced unasked, with every write", async () => {
  await set.scale(4);
  await set.expectWhole(podsUpTo(4));
  expect(await set.done()).toEqual(["add-member db-3"]);

  await whilePaused(() => scaleUntilNoPrimary(2));

  await set.expectWhole(podsUpTo(2));
  expect(await set.done()).toContainEqual(expect.stringMatching(/^force-config/));
});

test("a member that returns on its old volume is added back", async () => {
  await set.scale(3);

  await set.lab.until(
    "db-2 is added, or found to have diverged",
    async () => (await set.done()).length > 0 || (await set.membership())?.pendingPlan,
  );
  // If it was the primary, it may have ended with a write that nobody else got.
  if ((await set.membership())?.pendingPlan) await set.approve("delete db-2");

  await set.expectWhole(three);
  expect(await set.done()).toContain("add-member db-2");
});

test("members that restart under another Service are renamed: one by the primary, and the rest by force", async () => {
  const { lab } = set;
  const primary = await set.untilWhole(three);
  const [first, second] = three.filter((pod) => pod !== primary) as [string, string];
  await lab.kubectl("delete", "statefulset", "db", "--cascade=orphan");
  await lab.apply(mongodbStatefulSet({ ...set.layout, serviceName: "peers" }));

  await lab.deletePod(first);
  await lab.until("it is renamed", async () => (await set.done()).includes(`rename-member ${first}`));
  await set.expectWhole(three);

  // Otherwise one could be back while there is still a primary, which would rename it with no force.
  await whilePaused(async () => {
    await Promise.all([primary, second].map((pod) => lab.deletePod(pod)));
    await untilReported(lab, "db", "MembersRemoved");
  });
  await lab.until("the names are forced", async () =>
    (await set.done()).some((done) => done.startsWith("force-config")),
  );
  const { hosts } = await set.clients.ask(await set.expectWhole(three), { hello: 1 });
  expect(hosts).toEqual(three.map((pod) => `${pod}.peers.${lab.namespace}.svc.cluster.local:27017`));
});

test("a wrong password and a missing TLS setting are reported, and change nothing", async () => {
  await set.edit({ mongodb: { members: { credentials: { passwordKey: "key" } } } });
  await untilReported(set.lab, "db", "AccessDenied", "error 18");
  await set.edit({ mongodb: { members: { credentials: { passwordKey: "password" }, tls: null } } });
  await untilReported(set.lab, "db", "MemberUnreachable", "set members.tls");
  await set.edit({ mongodb: { members: { tls: { secret: "db" } } } });

  await set.expectWhole(three);
  expect(await set.done()).toEqual([]);
});

test("three that become one wait for approval, and a member with the lost writes is not added back as it is", async () => {
  expect((await set.status()).losses?.filter(({ severity }) => severity === "critical") ?? []).toEqual([]);
  if ((await set.untilWhole(three)) === "db-0") await makePrimary("db-1");
  const secondary = (await set.untilWhole(three)) === "db-1" ? "db-2" : "db-1";
  await set.replication("db-0", "stops");
  const before = set.writer.acknowledged.length;
  await set.lab.until("db-0 has missed writes", async () => {
    await keepFromCopying(secondary, "db-0");
    return set.writer.acknowledged.length > before + 15;
  });
  // Reknit remembers a write of each new primary.
  await makePrimary(secondary);
  await whilePaused(() => scaleUntilNoPrimary(1));
  await set.replication("db-0", "resumes");
  await untilReported(set.lab, "db", "ApprovalNeeded", "only on db-1, db-2, and would be lost");

  await set.approve("force-config db-0");
  await set.untilWrites();
  const lost = await set.writer.lackedBy("db-0");
  expect(lost).not.toEqual([]);
  await untilReported(set.lab, "db", "DataLost", "The new primary db-0 lacks");
  for (const id of lost) set.writer.acknowledged.splice(set.writer.acknowledged.indexOf(id), 1);

  await set.scale(2);
  await untilReported(set.lab, "db", "MemberDiverged", "db-1");
  await set.approve("delete db-1");
  await set.expectWhole(podsUpTo(2));
});
