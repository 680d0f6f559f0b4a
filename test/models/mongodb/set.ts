/** One oplog entry. Members that have the same write share the object. */
export interface Write {
  id: number;
  term: number;
  seconds: number;
}

export interface Entry {
  _id: number;
  host: string;
  votes: number;
  priority: number;
  arbiterOnly: boolean;
  tags: Record<string, string>;
  /** Its vote does not count until it is a secondary. replSetGetConfig hides this. */
  newlyAdded?: boolean;
}

export interface Config {
  _id: string;
  version: number;
  /** -1 once forced. */
  term: number;
  members: Entry[];
  settings: { replicaSetId: { $oid: string } };
}

export interface Volume {
  config?: Config;
  oplog: Write[];
  /** How many of the first entries can no longer be read. */
  rolledOver?: number;
  term: number;
  /** Of the user root. */
  password?: string;
  /** Collections from a time when the server ran alone. */
  hasData?: boolean;
}

export interface Mongod {
  name: string;
  volume: Volume;
  up: boolean;
  process: string;
  /** The second label of its DNS name, and its IP. */
  service: string;
  ip: string;
  /** Servers reach each other only on the same side. */
  side: number;
  /** Whether Reknit reaches it. */
  answers: boolean;
  primary: boolean;
  /** It could not look up its own name as it started. */
  lostItself?: boolean;
  /** Seconds of initial sync that are left. */
  syncing: number;
  /** Seconds without a primary, or for a primary, without a majority. */
  waited: number;
  frozenUntil: number;
  lags?: boolean;
  tooStale?: boolean;
  locked?: boolean;
  rollbacks: number;
  /** Its command line. */
  role?: "standalone" | "mongos" | "shardsvr";
  setName: string;
}

export const electionSeconds = 10;
const syncSeconds = 3;

/** The simulation looks the same few hosts up millions of times. */
const parsedHosts = new Map<string, string[]>();
const labelsOf = (host: string) =>
  parsedHosts.get(host) ?? parsedHosts.set(host, host.split(/[.:]/)).get(host)!;

const votes = (entry: Entry) => entry.votes > 0 && !entry.newlyAdded;
export const votersOf = (config: Config) => config.members.filter(votes);
export const majorityOf = (config: Config) => Math.floor(votersOf(config).length / 2) + 1;
export const writeMajorityOf = (config: Config) =>
  Math.min(majorityOf(config), votersOf(config).filter(({ arbiterOnly }) => !arbiterOnly).length);

const isNewer = (a: Config, b: Config) =>
  a.term !== b.term && a.term !== -1 && b.term !== -1 ? a.term > b.term : a.version > b.version;
export const lastOf = ({ volume }: Mongod) => volume.oplog.at(-1);
/** Within a term, ids rise with time. */
function isAhead(a: Mongod, b: Mongod) {
  const [x, y] = [lastOf(a), lastOf(b)];
  return x !== undefined && (!y || (x.term - y.term || x.id - y.id) > 0);
}

/** MongoDB's own part: heartbeats, elections, replication and rollback, a second at a time. */
export function replicaSetModel(now: () => number) {
  const servers = new Map<string, Mongod>();
  /** The writes that a client was told a majority has. */
  const acknowledged = new Set<Write>();
  let serial = 0;
  const nextId = () => (serial += 1);
  const at = (name: string) => servers.get(name)!;

  function resolve(host: string) {
    const [name = "", service, namespace, , domain] = labelsOf(host);
    if (domain === "dr") return undefined;
    const named = servers.get(name);
    if (named)
      return named.service === service && (namespace === "shop" || namespace === "27017") ? named : undefined;
    return [...servers.values()].find(({ ip }) => host.startsWith(`${ip}:`));
  }

  const entryIn = (config: Config | undefined, server: Mongod) =>
    config?.members.find(({ host }) => resolve(host) === server);
  const entryOf = (server: Mongod) => (server.lostItself ? undefined : entryIn(server.volume.config, server));
  const running = () => [...servers.values()].filter(({ up, role }) => up && !role);

  function stateOf(server: Mongod) {
    if (!server.volume.config) return "BLANK";
    const entry = entryOf(server);
    if (!entry) return "REMOVED";
    if (entry.arbiterOnly) return "ARBITER";
    if (!lastOf(server)) return "STARTUP2";
    if (server.tooStale) return "RECOVERING";
    return server.primary ? "PRIMARY" : "SECONDARY";
  }

  /** The server at this host, if a heartbeat reaches it. One of another set refuses. */
  function reach(from: Mongod, { host }: Entry) {
    const to = resolve(host);
    if (!to?.up || to.role || to.side !== from.side) return undefined;
    const theirs = to.volume.config?.settings.replicaSetId.$oid;
    return !theirs || theirs === from.volume.config?.settings.replicaSetId.$oid ? to : undefined;
  }
  const peersOf = (server: Mongod, entries = server.volume.config!.members) =>
    entries.flatMap((entry) => reach(server, entry) ?? []).filter((peer) => entryOf(peer));
  const votersNear = (server: Mongod) => peersOf(server, votersOf(server.volume.config!));

  function install(server: Mongod, config: Config) {
    if (!server.volume.config) server.syncing = syncSeconds;
    server.volume.config = config;
    server.lostItself = false;
    if (!entryOf(server)) server.primary = false;
  }

  function heartbeat(server: Mongod) {
    for (const entry of server.volume.config!.members) {
      const peer = reach(server, entry);
      if (!peer || peer === server) continue;
      const [ours, theirs] = [server.volume.config!, peer.volume.config];
      peer.lostItself = false;
      if (!theirs || isNewer(ours, theirs)) install(peer, ours);
      else if (isNewer(theirs, ours)) install(server, theirs);
      const term = Math.max(server.volume.term, peer.volume.term);
      for (const each of [server, peer]) {
        each.primary &&= each.volume.term === term;
        each.volume.term = term;
      }
    }
  }

  function replicate(server: Mongod) {
    const state = stateOf(server);
    if (server.lags || (state !== "SECONDARY" && state !== "STARTUP2")) return;
    const source = peersOf(server).reduce((best, peer) => (isAhead(peer, best) ? peer : best), server);
    if (source === server) return;
    const { volume } = server;
    const { oplog, password } = source.volume;
    if (lastOf(server) && oplog[volume.oplog.length - 1] !== lastOf(server)) server.rollbacks += 1;
    if (state === "SECONDARY" || server.syncing <= 0)
      Object.assign(volume, { oplog: [...oplog], password, hasData: false });
  }

  /** Gives the write, and whether a majority has it. */
  function append(primary: Mongod) {
    const config = primary.volume.config!;
    const write = { id: nextId(), term: primary.volume.term, seconds: Math.floor(now() / 1000) };
    primary.volume.oplog.push(write);
    for (const peer of peersOf(primary)) replicate(peer);
    const copies = votersNear(primary).filter(
      (peer) => lastOf(peer) === write && peer.volume.term === write.term,
    );
    return { write, isStored: copies.length >= writeMajorityOf(config) };
  }

  /** A member votes only for one that has its writes and its configuration. */
  function runForPrimary(server: Mongod) {
    const { config } = server.volume;
    const entry = entryOf(server);
    const isElectable = entry && entry.priority > 0 && !entry.newlyAdded && server.frozenUntil <= now();
    if (!config || !isElectable || stateOf(server) !== "SECONDARY") return false;
    const ayes = votersNear(server).filter(
      (voter) => !isAhead(voter, server) && !isNewer(voter.volume.config!, config),
    );
    if (ayes.length < majorityOf(config)) return false;
    const term = Math.max(...ayes.map(({ volume }) => volume.term)) + 1;
    for (const voter of ayes) Object.assign(voter, { primary: false, waited: 0 }).volume.term = term;
    // A new primary first catches up with whoever it reaches.
    replicate(server);
    server.primary = true;
    server.volume.config = { ...config, term };
    heartbeat(server);
    append(server);
    return true;
  }

  function lead(primary: Mongod) {
    const config = primary.volume.config!;
    primary.waited = votersNear(primary).length >= majorityOf(config) ? 0 : primary.waited + 1;
    if (primary.waited >= electionSeconds) return void Object.assign(primary, { primary: false, waited: 0 });
    const joined = config.members.find((entry) => {
      const peer = entry.newlyAdded && reach(primary, entry);
      return peer && stateOf(peer) === "SECONDARY";
    });
    if (!joined || !isCommitted(primary)) return;
    const members = config.members.map((entry) =>
      entry === joined ? { ...entry, newlyAdded: false } : entry,
    );
    install(primary, { ...config, version: config.version + 1, members });
  }

  /** The next change must wait until a majority has this configuration, and every majority write. */
  function isCommitted(primary: Mongod) {
    const config = primary.volume.config!;
    const last = primary.volume.oplog.findLastIndex((write) => acknowledged.has(write));
    const voters = votersOf(config).flatMap(({ host }) => resolve(host) ?? []);
    const holders = voters.filter(({ volume }) => volume.oplog[last] === primary.volume.oplog[last]);
    const knowers = votersNear(primary).filter(({ volume }) => !isNewer(config, volume.config!));
    return knowers.length >= majorityOf(config) && holders.length >= writeMajorityOf(config);
  }

  function follow(server: Mongod) {
    server.syncing -= 1;
    replicate(server);
    server.waited = peersOf(server).some(({ primary }) => primary) ? 0 : server.waited + 1;
    const isAlone = votersOf(server.volume.config!).length === 1;
    if (server.waited >= electionSeconds || (isAlone && server.waited > 0)) runForPrimary(server);
  }

  const emptyVolume = (): Volume => ({ oplog: [], term: 0 });
  const primaries = () => running().filter(({ primary }) => primary);

  return {
    servers,
    acknowledged,
    at,
    nextId,
    resolve,
    reach,
    entryIn,
    entryOf,
    stateOf,
    peersOf,
    votersNear,
    install,
    heartbeat,
    replicate,
    append,
    runForPrimary,
    isCommitted,
    primaries,
    /** What setDefaultRWConcern has stored. */
    defaults: {} as { w?: unknown },
    now,
    /** Starts a new process, on the volume that this pod had before if there is one. */
    start(name: string, service = at(name).service) {
      const id = nextId();
      const known = servers.get(name);
      const lasting = {
        volume: emptyVolume(),
        side: 0,
        answers: true,
        setName: "rs0",
        ip: `10.0.0.${id}`,
        ...known,
      };
      const fresh = {
        primary: false,
        syncing: syncSeconds,
        waited: 0,
        frozenUntil: 0,
        rollbacks: 0,
        locked: false,
      };
      servers.set(
        name,
        Object.assign(known ?? {}, lasting, fresh, { name, service, up: true, process: `process-${id}` }),
      );
    },
    kill: (name: string) => void Object.assign(at(name), { up: false, primary: false }),
    wipe: (name: string) =>
      void Object.assign(at(name), { volume: emptyVolume(), tooStale: false, primary: false }),
    tick() {
      for (const server of running()) if (entryOf(server)) heartbeat(server);
      for (const server of running()) if (entryOf(server)) (server.primary ? lead : follow)(server);
    },
    /** A client sends a majority write to each primary. */
    write() {
      for (const primary of primaries().filter(({ locked }) => !locked)) {
        const { write, isStored } = append(primary);
        if (isStored) acknowledged.add(write);
      }
    },
    /** The acknowledged writes that this server lacks. */
    lackedBy: (name: string) => [...acknowledged].filter((write) => !at(name).volume.oplog.includes(write)),
  };
}
export type ReplicaSet = ReturnType<typeof replicaSetModel>;

/** The implicit default write concern is w: 1 where an arbiter leaves no copy to spare. */
export function impliesMajority(config: Config) {
  const holders = votersOf(config).filter(({ arbiterOnly }) => !arbiterOnly).length;
  return holders === votersOf(config).length || holders > majorityOf(config);
}
