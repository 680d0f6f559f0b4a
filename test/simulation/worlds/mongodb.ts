import type { Dial } from "../../../shared/engines/mongodb/client.ts";
import { claims, pods } from "../../../shared/kubernetes/resources.ts";
import { impliesMajority, type Mongod, writeMajorityOf } from "../../models/mongodb/set.ts";
import { arbiter, blankSite, type Site } from "../../shared/engines/mongodb/site.ts";
import { proveDead } from "../dead-nodes.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";

const changes = /^(replSet(Initiate|Reconfig|Freeze|StepDown|StepUp)|createUser)$/;

/** Each command takes time, and can fail. So does each reading of a server, which begins with hello. */
const overTheWire =
  (dial: Dial): Dial =>
  async (context, pod, credentials) => {
    const line = lineOf(context);
    const { client, refusal } = await dial(context, pod, credentials);
    function command(document: Record<string, unknown>) {
      const [name = ""] = Object.keys(document);
      const send = () => client.command(document);
      if (changes.test(name)) return line.command(`${pod} ${name}${document["force"] ? " force" : ""}`, send);
      return name === "hello" ? line.read(`${pod} hello`, send) : send();
    }
    return { client: { command }, refusal };
  };

const setIdsOf = ({ db }: Site) =>
  new Set([...db.servers.values()].flatMap(({ volume }) => volume.config?.settings.replicaSetId.$oid ?? []));

interface Truth {
  hasSecondSet?: boolean;
  lostEveryVolume?: boolean;
  /** The writes that MongoDB's own election may discard, after every wanted pod has lost its volume. */
  stranded: Set<unknown>;
}

export function mongodbWorld(stage: Stage): World {
  const { dice } = stage;
  const hasArbiter = dice.chance(0.15);
  const replicas = hasArbiter ? 2 : dice.pick([2, 2, 3, 3, 3, 3, 4, 4, 5, 6]);
  const site = blankSite({ replicas, hasArbiter, through: overTheWire });
  const { db } = site;
  const startsWhole = dice.chance(0.85);
  if (startsWhole) {
    site.initiate();
    for (let second = 0; second < 20; second++) db.tick();
    db.write();
  }
  const truth: Truth = { stranded: new Set() };

  function storesMajorityWrites(primary: Mongod) {
    const storing = db.votersNear(primary).filter((peer) => {
      const state = db.stateOf(peer);
      return state === "PRIMARY" || (state === "SECONDARY" && !peer.lags);
    });
    return storing.length >= writeMajorityOf(primary.volume.config!);
  }
  const acknowledgedIn = (servers: Mongod[]) =>
    servers.flatMap(({ volume }) =>
      volume.oplog.filter((write) => db.acknowledged.has(write)).map(({ id }) => id),
    );

  // Every step asks, and the servers change only in a tick, a fault or a command.
  let known: { at: string; takesWrites: boolean } | undefined;
  function takesWrites() {
    const at = `${Date.now() >> 8} ${stage.trace.length}`;
    if (known?.at !== at) {
      const isOpen = (primary: Mongod) =>
        !primary.locked &&
        primary.volume.password !== undefined &&
        (storesMajorityWrites(primary) ||
          (db.defaults.w ?? (impliesMajority(primary.volume.config!) ? "majority" : 1)) === 1);
      known = { at, takesWrites: db.primaries().some(isOpen) };
    }
    return known.takesWrites;
  }

  return {
    site,
    // No fault here touches a Service, and other worlds judge that concern.
    engines: { mongodb: ambushed({ ...site.engines!["mongodb"]!, services: undefined }, stage) },
    startsWhole,
    faults: faultsOf(site, stage, truth),
    tick() {
      db.tick();
      known = undefined;
      if (stage.stormy && dice.chance(0.4) && db.primaries().every(({ volume }) => volume.password))
        db.write();
      if (truth.hasSecondSet) return;
      if (setIdsOf(site).size > 1) stage.foul("one master", "a second set has been initiated");
      const [primary, another] = db
        .primaries()
        .filter((each) => each.waited === 0 && storesMajorityWrites(each));
      if (another)
        stage.foul("one master", `${primary!.name} and ${another.name} both acknowledge majority writes`);
      const lacked =
        primary && !stage.lostWrites && db.lackedBy(primary.name).find(({ id }) => !truth.stranded.has(id));
      if (lacked)
        stage.foul("data is kept", `the primary ${primary!.name} lacks majority write ${lacked.id}`);
    },
    harmOf: ({ verb }) => verb === "delete" && "nobody has approved the loss of a member's data",
    takesWrites,
    // An idle volume may happen to have every write, which Reknit cannot know.
    needsPerson: () =>
      setIdsOf(site).size > 1 || (stage.page === "DataLost" && truth.lostEveryVolume === true),
    writes: {
      surviving: () => acknowledgedIn([...db.servers.values()]),
      served: () => acknowledgedIn(db.primaries()),
      isStranded: (id) => truth.stranded.has(id),
    },
    isWhole: () => site.isWhole(),
  };
}

function faultsOf(site: Site, stage: Stage, truth: Truth): World["faults"] {
  const { db, kubernetes, wanted } = site;
  const { dice } = stage;
  /** The pods that a fault keeps down. The StatefulSet's controller leaves them alone. */
  const away = new Set<string>();
  const emptied = new Set<string>();
  const hasPod = (name: string) => kubernetes.all(pods).some(({ metadata }) => metadata.name === name);
  const running = () => site.wantedPods().filter((name) => !away.has(name));
  const holders = () => site.wantedPods().filter((name) => name !== arbiter);
  const on = (fault: (pod: string) => unknown) => () => {
    const pod = stage.victim(running());
    return pod !== undefined && fault(pod) !== false && pod;
  };

  function control() {
    for (const { metadata } of kubernetes.all(pods))
      if (!site.wantedPods().includes(metadata.name) && !away.has(metadata.name))
        site.deletePod(metadata.name);
    for (const name of running()) {
      if (!hasPod(name)) site.runPod(name);
      else if (!db.at(name).up) db.start(name);
    }
  }

  function release(pod: string) {
    away.delete(pod);
    control();
  }

  function keepDown(pod: string, end: (pod: string) => void, then = () => {}) {
    away.add(pod);
    end(pod);
    stage.later(40_000, `${pod} starts`, () => [release(pod), then()]);
  }

  function during(pod: string, state: Partial<Mongod>, back: Partial<Mongod>, mostMs = 60_000) {
    Object.assign(db.at(pod), state);
    stage.later(mostMs, `${pod} is as before`, () => Object.assign(db.at(pod), back));
  }

  function scale(replicas: number) {
    // Without its status, Reknit cannot tell a first set on idle volumes from a member that was once removed.
    // And a member that is removed while it is blank forgets that, so a stale peer can later have its vote.
    const mustNotShrink =
      truth.hasSecondSet || [...emptied].some((pod) => db.at(pod).volume.oplog.length === 0);
    wanted.replicas = mustNotShrink ? Math.max(replicas, wanted.replicas) : replicas;
    site.putWorkloads();
    control();
  }

  function scaleForAWhile(replicas: number) {
    const before = wanted.replicas;
    if (replicas === before) return false;
    scale(replicas);
    if (dice.chance(0.6))
      stage.later(100_000, `the StatefulSet has ${before} pods again`, () => scale(before));
    return `from ${before} to ${replicas}`;
  }

  /** The survivors miss the last writes, and their peers end before any can be removed. */
  function scaleDownPastLaggards() {
    const left = Math.max(Math.floor(wanted.replicas / 2), 1);
    const heir = db.at(`db-${wanted.replicas - 1}`);
    if (heir.up && db.primaries().length === 1 && db.stateOf(heir) === "SECONDARY") db.runForPrimary(heir);
    const spared = dice.pick(holders());
    for (const pod of holders().slice(0, left))
      if (pod !== spared) during(pod, { lags: true }, { lags: false });
    db.write();
    return scaleForAWhile(left);
  }

  /** A blank member votes for anyone, so MongoDB itself loses a write that only a member out of reach still has. */
  function canSpareVolumeOf(pod: string) {
    const others = holders().filter((name) => name !== pod);
    const { config } = db.at(pod).volume;
    const isLevel = (name: string) =>
      db.servers.has(name) &&
      db.at(name).volume.config?.version === config?.version &&
      db.lackedBy(name).length === 0 &&
      db.at(name).volume.oplog.length > 0;
    return (
      pod !== arbiter &&
      db.servers.size === site.wantedPods().length &&
      others.length > 0 &&
      config?.members.length === site.wantedPods().length &&
      others.every(isLevel)
    );
  }

  function loseVolume(pod: string) {
    if (hasPod(pod)) site.deletePod(pod);
    kubernetes.remove(claims, `data-${pod}`);
    db.wipe(pod);
    emptied.add(pod);
  }

  function loseEveryVolume() {
    if (away.size > 0 || !dice.chance(0.2)) return false;
    const lost = dice.chance(0.5) ? [...db.servers.keys()] : site.wantedPods();
    lost.forEach(loseVolume);
    truth.lostEveryVolume = true;
    // Blank members vote for whichever idle volume returns first.
    const idle = [...db.servers.values()].filter(({ volume }) => volume.config);
    for (const write of idle.flatMap(({ name }) => db.lackedBy(name)))
      if (idle.some(({ volume }) => volume.oplog.includes(write))) truth.stranded.add(write.id);
    control();
    return lost.join();
  }

  /** As Bitnami's start script does when it finds no primary. */
  function startSecondSet() {
    if (away.has("db-0") || !canSpareVolumeOf("db-0") || !dice.chance(0.2)) return false;
    loseVolume("db-0");
    control();
    site.initiate(["db-0"]);
    truth.hasSecondSet = true;
    return "db-0";
  }

  function changeService(atOnce: boolean) {
    wanted.service = wanted.service === "db" ? "peers" : "db";
    site.putWorkloads();
    const restart = (pod: string) => running().includes(pod) && keepDown(pod, site.deletePod);
    for (const pod of site.wantedPods()) {
      if (atOnce) restart(pod);
      else stage.later(60_000, `${pod} is replaced`, () => restart(pod));
    }
    return wanted.service;
  }

  function killNode(pod: string) {
    away.add(pod);
    db.kill(pod);
    db.at(pod).answers = false;
    kubernetes.setNode(pod, { ready: false });
    stage.later(60_000, `Kubernetes is told that the node of ${pod} is off`, () =>
      proveDead(kubernetes, pod, stage, () => {
        db.at(pod).answers = true;
        release(pod);
      }),
    );
  }

  function drain(pod: string) {
    kubernetes.setNode(pod, { cordoned: true });
    stage.later(10_000, `${pod} is evicted`, () => {
      kubernetes.setNode(pod, { cordoned: false });
      if (running().includes(pod)) keepDown(pod, site.deletePod);
    });
  }

  const everyPod = (fault: (pod: string) => unknown) => () =>
    running()
      .map((pod) => (fault(pod), pod))
      .join();
  const loseOwnName = (pod: string) => () => Object.assign(db.at(pod), { lostItself: true });

  return {
    "mongod killed": on((pod) => keepDown(pod, db.kill)),
    "every mongod killed": everyPod((pod) => keepDown(pod, db.kill)),
    "every mongod restarts before its name resolves": everyPod((pod) =>
      keepDown(pod, db.kill, loseOwnName(pod)),
    ),
    "MongoDB pod evicted": on((pod) => keepDown(pod, site.deletePod)),
    "MongoDB pod lost with its volume": on((pod) => canSpareVolumeOf(pod) && keepDown(pod, loseVolume)),
    "the volume of every MongoDB pod is lost": loseEveryVolume,
    "pod 0 loses its volume, and starts a second set": startSecondSet,
    "mongod cut off from its peers": on((pod) => during(pod, { side: 1 }, { side: 0 })),
    "mongod cut off from Reknit": on((pod) => during(pod, { answers: false }, { answers: true })),
    "a secondary stops replicating": on((pod) => during(pod, { lags: true }, { lags: false }, 300_000)),
    "a secondary falls off the oplog": on(
      (pod) =>
        dice.chance(0.2) &&
        db.stateOf(db.at(pod)) === "SECONDARY" &&
        canSpareVolumeOf(pod) &&
        (db.at(pod).tooStale = true),
    ),
    "a backup locks the primary": on(
      (pod) => db.at(pod).primary && during(pod, { locked: true }, { locked: false }, 300_000),
    ),
    "the StatefulSet is scaled up": () =>
      wanted.replicas < 5 && scaleForAWhile(wanted.replicas + dice.pick([1, 2])),
    "the StatefulSet is scaled down": () =>
      scaleForAWhile(Math.max(wanted.replicas - dice.pick([1, 1, 2]), 1)),
    "the StatefulSet is halved while the rest lag": () => away.size === 0 && scaleDownPastLaggards(),
    "the Service changes, pod by pod": () => changeService(false),
    "the Service changes for all pods at once": () => changeService(true),
    "MongoDB's node dies": on(killNode),
    "a MongoDB's node is drained": on(drain),
    "a person asks MongoDB for a switchover": on((pod) =>
      site.askForSwitchover(dice.chance(0.5) ? pod : undefined),
    ),
  };
}
