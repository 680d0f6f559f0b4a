import type { PodSummary } from "../lab/sandbox/pods.ts";
import { containerOf, signalAll } from "./faults/container.ts";
import { holds } from "./judge/processes.ts";
import { tabulate } from "./judge/tally.ts";
import { acknowledgeLosses, attend, waitingPlan } from "./person.ts";
import { look } from "./recovery.ts";
import { readLedger } from "./redis/connection.ts";
import { blankLayout, defaultTimings, type Layout, shortTimings } from "./redis/layouts.ts";
import { redisSubject } from "./redis/subject.ts";
import type { Role } from "./schedule.ts";
import { type Session, withSession } from "./session.ts";
import type { Subject } from "./subject.ts";

interface Case {
  title: string;
  layout: Layout;
  victims: Role[];
}

const cases: Case[] = [
  {
    // Sentinel takes over 20 s to give up on a master that returns as a replica. It then passes over the full replica,
    // whose link has been down for ten times down-after.
    title: "master and replica",
    layout: blankLayout({ ...shortTimings, downAfterMs: 2000 }, ["replicaof 127.0.0.1 6379"]),
    victims: ["leader", "follower-1"],
  },
  {
    // At the default, Sentinel never notices, and the replicas sync from the empty master.
    title: "empty master",
    layout: blankLayout(defaultTimings, []),
    victims: ["leader"],
  },
];

/** The kubelet restarts a container at once only the first time, and Reknit's breaker trips on a fourth repair. */
const roundsPerCluster = 3;
const clustersAtOnce = 5;
/** Nobody reads and approves a plan within the sync delay. */
const personComesAfterMs = 10_000;
const healWithinMs = 60_000;

interface Result {
  of: Case;
  replicated: number;
  lost: number;
  /** Acknowledged writes that no surviving replica had received. */
  othersLost: number;
  neededPerson: boolean;
}

/** Kills masters in place so that they return blank, and gives whether every replicated key was kept. */
export async function runRestarts(times: number) {
  const queue = Array.from({ length: Math.ceil(times / roundsPerCluster) }, (_, index) =>
    cases.map((of) => ({
      of,
      name: `${of.title.replaceAll(" ", "-")}-${index + 1}`,
      rounds: Math.min(roundsPerCluster, times - index * roundsPerCluster),
    })),
  ).flat();
  const results: Result[] = [];

  async function work(session: Session) {
    const { evidence, stopping } = session;
    while (queue.length > 0 && !stopping.aborted) {
      const { of, name, rounds } = queue.shift()!;
      const subject = redisSubject(session.lab(name), { name, managed: true, layout: of.layout, evidence });
      await subject.begin();
      for (let round = 0; round < rounds && !stopping.aborted; round++)
        results.push(await playRound(subject, of, session));
      subject.stop();
      await session.release(name);
    }
  }

  const names = { managed: queue.map(({ name }) => name), unmanaged: [] };
  const { evidence, runErrors } = await withSession("restarts", names, (session) =>
    Promise.all(Array.from({ length: clustersAtOnce }, () => work(session).catch(session.giveUp))),
  );

  const columns = Object.fromEntries(cases.map((one) => [one.title, results.filter(({ of }) => of === one)]));
  const sum = (figure: (result: Result) => number | boolean) => (column: Result[]) =>
    column.reduce((total, result) => total + Number(figure(result)), 0);
  const table = tabulate(columns, {
    rounds: ({ length }) => length,
    "  that lost a replicated key": sum(({ lost }) => lost > 0),
    "  that needed a person": sum(({ neededPerson }) => neededPerson),
    "replicated keys looked for": sum(({ replicated }) => replicated),
    "  lost": sum(({ lost }) => lost),
    "other acknowledged writes lost": sum(({ othersLost }) => othersLost),
  });
  const failures = [
    ...(results.some(({ lost }) => lost > 0) ? ["Replicated keys were lost."] : []),
    ...runErrors,
  ];
  const result = failures.length > 0 ? `FAILED.\n${failures.join("\n")}` : "Passed.";
  evidence.say(`\n${table}\n\n${result}\nThe evidence is in ${evidence.folder}`);
  return failures.length === 0;
}

async function playRound(subject: Subject, of: Case, { evidence }: Session): Promise<Result> {
  const { lab, name } = subject;
  const say = (text: string) => evidence.say(`${name}: ${text}`);
  const before = subject.acknowledged();
  await lab.until("the client has written for a while", () => subject.acknowledged() >= before + 10);
  const cast = await lab.until(`${name} is whole`, () => subject.whole());
  const victims = of.victims.map((role) => cast[role]!);
  const containers = await Promise.all(victims.map((pod) => containerOf(lab, pod)));

  evidence.note("faults", { cluster: name, kind: "crash", pods: victims.map((pod) => pod.name) });
  await Promise.all(containers.map((container) => signalAll(container, "SIGKILL")));
  const killedAt = Date.now();
  // The sync delay leaves five seconds in which this replica still holds all that it was sent.
  const ledger = await readLedger(cast["follower-2"]!.ip!);
  const replicated = Array.from({ length: 8 * ledger.length }, (_, id) => id).filter((id) =>
    holds(ledger, id),
  );
  if (replicated.length === 0) throw new Error(`${name}'s surviving replica held no key to lose.`);

  const hasRestarted = (pods: PodSummary[], victim: PodSummary) =>
    pods.some(({ uid, restarts }) => uid === victim.uid && restarts > victim.restarts);
  await lab.untilValue("the servers have restarted", lab.pods, (pods) =>
    victims.every((victim) => hasRestarted(pods, victim)),
  );
  const restartedAt = Date.now();
  await lab.until("it is whole, or needs a person", async () => {
    const waitedMs = Date.now() - restartedAt;
    if (waitedMs > healWithinMs || (await look(subject)) === undefined) return true;
    return waitedMs > personComesAfterMs && waitingPlan(subject);
  });
  const help = await attend(subject, say);

  const { leader } = await lab.until(`${name} is whole`, () => subject.whole());
  const kept = await readLedger(leader!.ip!);
  const lost = replicated.filter((id) => !holds(kept, id)).length;
  const losses = [...help.losses, ...(await subject.audit())];
  if (losses.length > 0) evidence.note("losses", { cluster: name, losses });
  const othersLost = losses.filter(({ id }) => !holds(ledger, id)).length;
  const seconds = Math.round((Date.now() - killedAt) / 1000);
  say(
    `whole after ${seconds} s; lost ${lost} of ${replicated.length} replicated keys, and ${othersLost} other writes`,
  );
  await acknowledgeLosses(subject, { expected: false });
  const neededPerson = help.approvals + help.mendsByHand > 0;
  return { of, replicated: replicated.length, lost, othersLost, neededPerson };
}
