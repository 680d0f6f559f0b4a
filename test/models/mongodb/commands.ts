import { AccessDenied, ConnectionRefused, TimedOut, WrongPassword } from "../../../shared/base/errors.ts";
import { CommandError, type Dial, type Document } from "../../../shared/engines/mongodb/client.ts";
import {
  type Config,
  type Entry,
  impliesMajority,
  lastOf,
  majorityOf,
  type Mongod,
  type ReplicaSet,
  votersOf,
  type Write,
  writeMajorityOf,
} from "./set.ts";

const stateCodes = {
  PRIMARY: 1,
  SECONDARY: 2,
  RECOVERING: 3,
  STARTUP2: 5,
  BLANK: 6,
  ARBITER: 7,
  DOWN: 8,
  REMOVED: 8,
};
const placeOf = (write?: Write) => ({
  ts: { $timestamp: { t: write?.seconds ?? 0, i: write?.id ?? 0 } },
  t: write?.term ?? -1,
});

function refuse(code: number, message: string): never {
  throw new CommandError(code, message);
}

function configOf({ volume, role }: Mongod) {
  if (role) refuse(76, "not running with --replSet");
  return volume.config ?? refuse(94, "no replset config has been received");
}

/** The commands that change nothing. */
function readsOf(db: ReplicaSet, server: Mongod): Record<string, (command: Document) => object> {
  return {
    hello() {
      const [state, entry] = [db.stateOf(server), db.entryOf(server)];
      return {
        topologyVersion: { processId: { $oid: server.process } },
        isWritablePrimary: state === "PRIMARY",
        secondary: state === "SECONDARY",
        ...(entry && { setName: server.setName, me: entry.host, arbiterOnly: entry.arbiterOnly }),
        ...(server.role === "mongos" && { msg: "isdbgrid" }),
      };
    },
    replSetGetStatus() {
      const config = configOf(server);
      if (!db.entryOf(server)) refuse(93, "Our replica set config is invalid or we are not a member of it");
      const stored = db
        .votersNear(server)
        .map(lastOf)
        .filter((write) => write !== undefined)
        .toSorted((a, b) => b.id - a.id);
      const committed =
        stored[writeMajorityOf(config) - 1] ??
        server.volume.oplog.findLast((write) => db.acknowledged.has(write));
      return {
        myState: stateCodes[db.stateOf(server)],
        term: server.volume.term,
        ...(server.tooStale && { tooStale: true }),
        writeMajorityCount: writeMajorityOf(config),
        optimes: { lastCommittedOpTime: placeOf(committed), appliedOpTime: placeOf(lastOf(server)) },
        members: config.members.map((entry) => {
          const peer = db.reach(server, entry);
          return {
            _id: entry._id,
            state: stateCodes[peer ? db.stateOf(peer) : "DOWN"],
            optime: placeOf(peer && lastOf(peer)),
          };
        }),
      };
    },
    replSetGetConfig() {
      const config = configOf(server);
      return {
        config: { ...config, members: config.members.map(({ newlyAdded: _hidden, ...entry }) => entry) },
      };
    },
    getCmdLineOpts: () => ({
      parsed: {
        replication: { replSet: server.setName },
        ...(server.role === "shardsvr" && { sharding: { clusterRole: "shardsvr" } }),
      },
    }),
    serverStatus: () => ({
      catalogStats: { collections: Number(server.volume.hasData ?? false) },
      repl: { rbid: server.rollbacks + 1 },
      metrics: { repl: { stateTransition: { lastStateTransition: server.rollbacks > 0 ? "rollback" : "" } } },
    }),
    currentOp: () => ({ inprog: [], ...(server.locked && { fsyncLock: true }) }),
    getDefaultRWConcern() {
      const { w } = db.defaults;
      if (w !== undefined) return { defaultWriteConcern: { w }, defaultWriteConcernSource: "global" };
      const implied = impliesMajority(configOf(server)) && { defaultWriteConcern: { w: "majority" } };
      return { ...implied, defaultWriteConcernSource: "implicit" };
    },
    dbStats: () => ({ fsUsedSize: 1, fsTotalSize: 10 }),
    find({ filter, sort }) {
      const id = (filter as ReturnType<typeof placeOf> | undefined)?.ts.$timestamp.i;
      const kept = server.volume.oplog.slice(server.volume.rolledOver);
      const isForwards = (sort as { $natural: number } | undefined)?.$natural === 1;
      const found = filter ? kept.find((write) => write.id === id) : kept.at(isForwards ? 0 : -1);
      return { cursor: { firstBatch: found ? [placeOf(found)] : [] } };
    },
  };
}

const filled = (entry: Partial<Entry>) =>
  ({ votes: 1, priority: entry.arbiterOnly ? 0 : 1, arbiterOnly: false, tags: {}, ...entry }) as Entry;

function checkChange(db: ReplicaSet, server: Mongod, next: Config) {
  const config = configOf(server);
  if (!server.primary)
    refuse(10_107, "New config is rejected: replSetReconfig should only be run on a writable PRIMARY");
  if (next.version <= config.version)
    refuse(103, "New replica set configuration version and term must be greater than old");
  if (!db.isCommitted(server)) refuse(308, "The current config is not yet committed");
  const [before, after] = [config, next].map((each) => votersOf(each).map(({ _id }) => _id)) as [
    number[],
    number[],
  ];
  const changed = [...before, ...after].filter((id) => !before.includes(id) || !after.includes(id));
  if (changed.length > 1)
    refuse(103, "Non force replica set reconfig can only add or remove at most 1 voting member.");
  const holders = (each: Config) => each.members.filter((entry) => entry.votes > 0 && !entry.arbiterOnly);
  const hadOneCopy = holders(config).length === 1 && votersOf(config).length === 2;
  if (hadOneCopy && holders(next).filter(({ priority }) => priority > 0).length > 1)
    refuse(103, "Rejecting reconfig where the new config has a PSA topology and the secondary is electable");
  if (votersOf(next).filter((entry) => db.reach(server, entry)).length < majorityOf(next))
    refuse(74, "Quorum check failed");
}

/** The commands that change a server. */
export function changesOf(db: ReplicaSet, server: Mongod): Record<string, (command: Document) => void> {
  return {
    replSetInitiate(command) {
      const { _id, members } = command["replSetInitiate"] as Config;
      if (server.volume.config) refuse(23, "already initialized");
      if (_id !== server.setName)
        refuse(93, "Rejecting initiate with a set name that differs from command line set name");
      const peers = members.map(({ host }) => db.resolve(host));
      if (peers.some((peer) => !peer?.up || peer.side !== server.side))
        refuse(74, "replSetInitiate quorum check failed");
      if (peers.some((peer) => peer?.volume.config))
        refuse(103, "Our config version is no larger than a member's");
      const settings = { replicaSetId: { $oid: `set-${db.nextId()}` } };
      db.install(server, { _id, version: 1, term: 0, members: members.map(filled), settings });
      server.volume.oplog.push({ id: db.nextId(), term: -1, seconds: Math.floor(db.now() / 1000) });
    },
    replSetReconfig(command) {
      const [config, given] = [configOf(server), command["replSetReconfig"] as Config];
      const isNew = (entry: Entry) => {
        const old = config.members.find(({ _id }) => _id === entry._id);
        return entry.votes > 0 && !entry.arbiterOnly && (old ? old.newlyAdded : true);
      };
      const members = given.members.map(filled).map((entry) => ({ ...entry, newlyAdded: isNew(entry) }));
      const next = { ...given, members, term: server.volume.term };
      if (!db.entryIn(next, server)) refuse(74, "No host described in new configuration maps to this node");
      if (db.defaults.w === undefined && impliesMajority(config) !== impliesMajority(next))
        refuse(
          103,
          "Reconfig attempted to install a config that would change the implicit default write concern",
        );
      if (command["force"]) Object.assign(next, { term: -1, version: given.version + 10_000 + db.nextId() });
      else checkChange(db, server, next);
      db.install(server, next);
      db.heartbeat(server);
    },
    setDefaultRWConcern(command) {
      if (!server.primary) refuse(10_107, "not primary");
      db.defaults = command["defaultWriteConcern"] as object;
    },
    replSetFreeze(command) {
      if (server.primary) refuse(95, "cannot freeze node when primary or running for election");
      server.frozenUntil = db.now() + Number(command["replSetFreeze"]) * 1000;
    },
    replSetStepDown(command) {
      if (!server.primary) refuse(10_107, "not primary so can't step down");
      for (const peer of db.peersOf(server)) db.replicate(peer);
      const level = db.votersNear(server).filter((peer) => lastOf(peer) === lastOf(server));
      const heir = level.find((peer) => peer !== server && db.entryOf(peer)!.priority > 0);
      if (!heir || level.length < writeMajorityOf(configOf(server)))
        refuse(262, "No electable secondaries caught up");
      Object.assign(server, {
        primary: false,
        frozenUntil: db.now() + Number(command["replSetStepDown"]) * 1000,
      });
      // It has not yet heard that this one may be frozen.
      db.runForPrimary(heir);
    },
    replSetStepUp() {
      if (!server.primary && !db.runForPrimary(server)) refuse(125, "Election failed.");
    },
    createUser(command) {
      if (!server.primary) refuse(10_107, "not primary");
      server.volume.password = String(command["pwd"]);
      db.append(server);
    },
  };
}

/** What a server with a key file and no users allows on its loopback. */
const localhostException = ["replSetGetStatus", "replSetInitiate", "createUser"];

/** The way to the model's servers, with MongoDB's own replies and codes. */
export function commandsOver(db: ReplicaSet) {
  const wire = {
    hasKeyFile: true,
    /** Every command that changed a server, as in `db-0 replSetReconfig`. */
    sent: [] as string[],
    /** Runs before each command: throw to fail it, or change the world under it. */
    before: undefined as ((pod: string, name: string) => void) | undefined,
    dial: (async (_context, pod, credentials) => {
      const server = db.at(pod);
      if (!server.answers) throw new TimedOut("no answer in time");
      if (!server.up) throw new ConnectionRefused("port 27017 refuses connections");
      const { process } = server;
      const isLoggedIn = credentials !== undefined && credentials.password === server.volume.password;
      const [reads, changes] = [readsOf(db, server), changesOf(db, server)];

      async function command(document: Document) {
        const [name = ""] = Object.keys(document);
        wire.before?.(pod, name);
        if (!server.up || server.process !== process) throw new Error("the server closed the connection");
        const isExcepted = server.volume.password === undefined && localhostException.includes(name);
        if (wire.hasKeyFile && !isLoggedIn && name !== "hello" && !isExcepted)
          throw new AccessDenied(`error 13: Command ${name} requires authentication`);
        if (reads[name]) return reads[name](document);
        changes[name]!(document);
        wire.sent.push(`${pod} ${name}${document["force"] ? " force" : ""}`);
        return { ok: 1 };
      }
      const isRefused = credentials && !isLoggedIn;
      return {
        client: { command },
        refusal: isRefused ? new WrongPassword("error 18: Authentication failed.") : undefined,
      };
    }) as Dial,
  };
  return wire;
}
