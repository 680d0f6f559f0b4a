import { mysqlEngine } from "../../../shared/engines/mysql-group-replication/engine.ts";
import { stalledSeconds } from "../../../shared/engines/mysql-group-replication/server.ts";
import type { OpenSession } from "../../../shared/engines/mysql-group-replication/session.ts";
import { pods, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { all, blankSite, writes } from "../../shared/engines/mysql-group-replication/site.ts";
import { proveDead } from "../dead-nodes.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";

type Site = ReturnType<typeof blankSite>;

/** How many of the group's transactions are on this member's volume. */
const heldBy = ({ db }: Site, pod: string) => Number(/\d+$/.exec(db.at(pod).executed)?.[0] ?? 0);
const mostHeld = (site: Site, members: string[]) => Math.max(...members.map((pod) => heldBy(site, pod)));
const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

function runOnOwnNode({ kubernetes, runPod }: Site, name: string) {
  kubernetes.setNode(name, { ready: true });
  runPod(name);
  kubernetes.put(pods, { metadata: { name }, spec: { nodeName: name } });
}

export function mysqlWorld(stage: Stage): World {
  const { dice } = stage;
  const site = blankSite();
  const { db } = site;
  for (const pod of all) runOnOwnNode(site, pod);
  db.elects = dice.chance(0.5);
  const favoursSwitchovers = db.elects && dice.chance(0.4);
  const startsWhole = dice.chance(0.85);
  if (startsWhole) {
    db.regroup(all);
    db.commit(writes("1-10"), ...all);
    const creationTimestamp = new Date(site.now() - 86_400_000).toISOString();
    site.kubernetes.put(statefulSets, { metadata: { name: "db", creationTimestamp } });
  }
  const takesWrites = () => all.some((pod) => db.takesWrites(pod) && !db.at(pod).superReadOnly);
  const holdsUpChange = (pod: string) => db.isChanging(pod) && db.isPrimary(pod) && db.at(pod).superReadOnly;

  const open: OpenSession = (context, pod) =>
    context.keep(`mysql/${pod}`, async () => {
      const line = lineOf(context);
      const session = await db.open(context, pod);
      const { process } = db.at(pod);
      const connected =
        <Result>(land: () => Promise<Result>) =>
        () =>
          db.at(pod).process === process
            ? land()
            : Promise.reject(new Error("the server closed the connection"));
      const named = (sql: string) =>
        `${pod} ${sql.replaceAll(/SET GLOBAL |group_replication_/g, "").slice(0, 70)}`;
      return {
        read: () =>
          line.read(
            `${pod} SELECT`,
            connected(() => session.read()),
          ),
        query: (sql, values) =>
          line.command(
            named(sql),
            connected(() => session.query(sql, values)),
          ),
        start: (sql, ...rest) =>
          line.command(
            named(sql),
            connected(() => {
              if (sql.startsWith("STOP") && db.takesWrites(pod) && !holdsUpChange(pod))
                stage.foul("nothing in use is deleted", `${pod} is stopped while its group takes writes`);
              if (sql.includes("set_as_primary")) stage.count("MySQL changed its primary");
              return session.start(sql, ...rest);
            }),
          ),
      };
    });

  return {
    site,
    engines: { mysqlGroupReplication: ambushed(mysqlEngine(open), stage) },
    startsWhole,
    faults: favoursSwitchovers ? onlyAroundSwitchovers(faultsOf(site, stage)) : faultsOf(site, stage),
    /** A commit reaches a majority at once, and the rest a second later. */
    tick() {
      const [group] = db.groups();
      if (!group || !stage.stormy || !takesWrites()) return;
      const held = mostHeld(site, group);
      if (held > 0) db.commit(writes(`1-${held}`), ...group);
      const behind = group.length === all.length && held > 0 ? dice.pick(group) : undefined;
      db.commit(writes(String(held + 1)), ...group.filter((pod) => pod !== behind));
    },
    check() {
      const [group, second] = db.groups();
      if (!group) return;
      if (second) stage.foul("one master", `${group.join()} and ${second.join()} are two groups`);
      if (db.elects && group.filter((pod) => !db.at(pod).superReadOnly).length > 1)
        stage.foul("one master", "two members of a single-primary group take writes");
      const held = mostHeld(site, group);
      if (held < mostHeld(site, all))
        stage.foul("data is kept", `the group ${group.join()} lacks a commit that another member has`);
      if (held === 0 && startsWhole)
        stage.foul("data is kept", "an empty group has taken the place of one with data");
      // What a member that lags has been sent, it has once a majority no longer stands behind it.
      if (held > 0 && group.length < all.length && group.some((pod) => heldBy(site, pod) < held))
        db.commit(writes(`1-${held}`), ...group);
    },
    harmOf: ({ verb }) => verb === "delete" && "nothing of MySQL's is Reknit's to delete",
    takesWrites,
    // A group that hangs shows it only by its missed heartbeats.
    outageShowsAfterMs: stalledSeconds * 1000,
    // Most volumes are empty, so whoever starts the group cannot know what it starts without.
    needsPerson: () => all.filter((pod) => heldBy(site, pod) === 0).length * 2 > all.length && startsWhole,
    writes: {
      surviving: () => upTo(mostHeld(site, all)),
      served: () => upTo(mostHeld(site, db.groups()[0] ?? [])),
    },
    isWhole: () => db.groups()[0]?.length === all.length && all.every((pod) => db.at(pod).state === "ONLINE"),
  };
}

/** Under every fault at once, the group is seldom whole enough for a switchover to begin. */
function onlyAroundSwitchovers(faults: World["faults"]) {
  return Object.fromEntries(
    Object.entries(faults).filter(([name]) => /switchover|drained|^mysqld killed$/.test(name)),
  );
}

function faultsOf(site: Site, stage: Stage): World["faults"] {
  const { db, kubernetes } = site;
  const { dice } = stage;
  /** Another death ends a jam long before Reknit would act on it. So after most jams, `on` lets only ambushes through for a while. */
  let inLull = false;
  const on = (fault: (pod: string) => unknown) => () => {
    if (inLull && !stage.aim) return undefined;
    const pod = stage.victim(all.filter((name) => db.at(name).answers));
    if (pod) fault(pod);
    return pod;
  };

  function hide(pod: string, back = () => {}) {
    db.at(pod).answers = false;
    stage.later(40_000, `${pod} answers again`, () => {
      db.at(pod).answers = true;
      back();
    });
  }

  function recreate(pod: string) {
    kubernetes.remove(pods, pod);
    hide(pod, () => runOnOwnNode(site, pod));
  }

  function silenceNode(pod: string) {
    db.at(pod).answers = false;
    kubernetes.setNode(pod, { ready: false });
  }

  function bringBack(pod: string) {
    db.at(pod).answers = true;
    runOnOwnNode(site, pod);
  }

  function killNode(pod: string) {
    db.kill(pod);
    silenceNode(pod);
    stage.later(60_000, `Kubernetes is told that the node of ${pod} is off`, () =>
      proveDead(kubernetes, pod, stage, () => bringBack(pod)),
    );
  }

  /** Only the control plane has lost the node. Its server restarts, rejoins by itself, and is the last in the group. */
  function goOnUnseen(pod: string) {
    db.restart(pod);
    silenceNode(pod);
    stage.later(30_000, `${pod} rejoins unseen, and the others leave`, () => {
      const [group] = db.groups();
      if (group && !group.includes(pod) && all.every((each) => !db.at(each).activity)) {
        db.regroup([...group, pod]);
        for (const other of group) db.restart(other);
      }
      if (dice.chance(0.5)) stage.later(60_000, `the node of ${pod} is back`, () => bringBack(pod));
      else stage.later(20_000, `the node of ${pod} dies`, () => killNode(pod));
    });
  }

  function jam(pod: string, hangs: boolean, forMostMs?: number) {
    if (!db.takesWrites(pod)) return;
    const unjam = db.jam(pod, hangs);
    if (forMostMs) stage.later(forMostMs, "the group goes on", unjam);
    inLull = dice.chance(0.7);
    if (inLull) stage.later(300_000, "the lull ends", () => (inLull = false));
  }

  function killAndJam(pod: string, hangs: boolean, forMostMs?: number) {
    jam(pod, hangs, forMostMs);
    db.kill(pod);
  }

  function makeReadOnly() {
    const fenced = db.groups().flat();
    for (const pod of fenced) db.at(pod).superReadOnly = true;
    stage.later(400_000, "the group is made writable", () => {
      for (const pod of db.groups().flat().filter(db.isPrimary))
        if (!db.isChanging(pod)) db.at(pod).superReadOnly = false;
    });
    return fenced.join();
  }

  function drain(pod: string) {
    kubernetes.setNode(pod, { cordoned: true });
    const { process } = db.at(pod);
    stage.later(10_000, `${pod} is evicted`, () => {
      kubernetes.setNode(pod, { cordoned: false });
      if (db.at(pod).process === process && db.at(pod).answers)
        stage.destroying(() => [db.restart(pod), recreate(pod)]);
    });
  }

  /** It begins after Reknit's last check, as the server takes up the change. */
  function holdUpSwitchover(pod: string, how: "lags" | "inTransaction") {
    site.askForSwitchover(pod);
    const slow = how === "lags" ? [pod] : all;
    db.before = (_pod, sql) => {
      if (sql.includes("set_as_primary")) for (const each of slow) db.at(each)[how] = true;
    };
    stage.later(90_000, "nothing holds up a switchover", () => {
      db.before = undefined;
      for (const each of slow) db.at(each)[how] = false;
    });
  }

  function rivalSends(pod: string, sql: string) {
    void db
      .open(undefined as never, pod)
      .then((session) => session.query(sql))
      .catch(() => undefined);
  }

  return {
    "mysqld killed": on((pod) => db.kill(pod)),
    "every other mysqld killed": on((pod) => db.kill(...all.filter((other) => other !== pod))),
    "every mysqld killed": on(() => db.kill(...all)),
    "MySQL pod evicted": on((pod) => [db.restart(pod), recreate(pod)]),
    "MySQL pod lost with its volume": on((pod) => [db.wipe(pod, false), recreate(pod)]),
    "every MySQL volume lost": () => dice.chance(0.2) && all.map((pod) => (db.wipe(pod, false), pod)).join(),
    "mysqld killed, and the group hangs": on((pod) => killAndJam(pod, true)),
    "mysqld killed, and the group hangs for a while": on((pod) => killAndJam(pod, true, 40_000)),
    "mysqld killed, and the group is slow to expel it": on((pod) => killAndJam(pod, false, 300_000)),
    "the group hangs with every member ONLINE": on((pod) => jam(pod, true)),
    "the group hangs for a while with every member ONLINE": on((pod) => jam(pod, true, 40_000)),
    "every primary is made read-only": () => dice.chance(0.3) && makeReadOnly(),
    "MySQL's node dies": on(killNode),
    "MySQL's node is cut off, and its server goes on alone": on(goOnUnseen),
    "MySQL cut off from Reknit": on(hide),
    "one mysqld killed, and the rest cut off from Reknit": on((pod) => {
      db.kill(pod);
      for (const other of all) if (other !== pod && db.at(other).answers) hide(other);
    }),
    "name does not resolve": on((pod) => {
      db.at(pod).nameResolves = false;
      stage.later(30_000, `${pod} resolves`, () => (db.at(pod).nameResolves = true));
    }),
    "a person asks MySQL for a switchover": on((pod) =>
      site.askForSwitchover(dice.chance(0.5) ? pod : undefined),
    ),
    "a switchover's target stalls": on((pod) => holdUpSwitchover(pod, "lags")),
    "a transaction holds up a switchover": on((pod) => holdUpSwitchover(pod, "inTransaction")),
    "a MySQL's node is drained": on(drain),
    "rival stops a member": on((pod) => rivalSends(pod, "STOP GROUP_REPLICATION")),
    "rival starts the group"() {
      const idle = all.every((pod) => db.at(pod).state === "OFFLINE" && !db.at(pod).activity);
      const pod = all.findLast((name) => heldBy(site, name) === mostHeld(site, all))!;
      if (!idle || heldBy(site, pod) === 0) return undefined;
      const mode = "SET GLOBAL group_replication_bootstrap_group =";
      rivalSends(pod, `${mode} ON; START GROUP_REPLICATION; ${mode} OFF`);
      return pod;
    },
  };
}
