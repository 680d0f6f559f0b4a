import { type Disk, type Peer, Refusal, type World } from "./world.ts";

export interface Place {
  ip: string;
  zone: string;
}

export interface Observer {
  start(zone: string): void;
  /** Milliseconds since it was started, or -1. */
  age(): number;
  listens(): boolean;
  /** A fault: while held, the process runs and its ports refuse. */
  hold(held: boolean): void;
  describe(): Peer | undefined;
  /** Asks the peers how they are. Call it several times a lease. */
  beat(): Promise<void>;
  /** The disk, if the system tables can be read. */
  tables(): Disk;
  isActive(ip: string): boolean;
  bootstrap(places: Place[], timeoutMs: number): Promise<void>;
  addServer(place: Place): Promise<void>;
  deleteServer(ip: string): Promise<void>;
}

const notAllowed = (what: string): Refusal => new Refusal(4179, `${what} not allowed`);
const timedOut = (): Refusal => new Refusal(4012, "Timeout");

/** One run of the observer process: membership, and nothing else of a database. */
export function createObserver(world: World): Observer {
  const heardAt = new Map<string, number>();
  let started: { zone: string; at: number } | undefined;
  let held = false;

  const age = (): number => (started ? world.now() - started.at : -1);
  const listens = (): boolean => !held && age() >= world.delays.portOpens;
  const isActive = (ip: string): boolean =>
    ip === world.ip || world.now() - (heardAt.get(ip) ?? -Infinity) < world.delays.lease;

  function tables(): Disk {
    const disk = world.read();
    const rows = disk?.rows.filter(({ goneAt = Infinity }) => goneAt > world.now()) ?? [];
    const zones = (places: Place[]): number => new Set(places.map(({ zone }) => zone)).size;
    const quorum = zones(rows.filter(({ ip }) => isActive(ip))) * 2 > zones(rows);
    // A new server, a running bootstrap and a server cut off from its peers all look alike.
    if (!disk?.formed || disk.ip !== world.ip || !quorum)
      throw new Refusal(1049, "Unknown database 'oceanbase'", "42000");
    return { ...disk, rows };
  }

  async function hear(ip: string): Promise<void> {
    const disk = (await world.peek(ip))?.disk;
    if (disk?.ip !== ip) return;
    heardAt.set(ip, world.now());
    const own = world.read();
    if (own && disk.version > own.version) world.write({ ...disk, ip: own.ip });
  }

  function revise(rows: Disk["rows"]): Disk {
    const disk = tables();
    const revised = { ...disk, version: disk.version + 1, rows };
    world.write(revised);
    return revised;
  }

  return {
    start: (zone) => void (started = { zone, at: world.now() }),
    age,
    listens,
    hold: (wanted) => void (held = wanted),
    describe: () => (started && listens() ? { zone: started.zone, disk: world.read() } : undefined),
    async beat() {
      if (listens()) await Promise.all(world.read()?.rows.map(({ ip }) => hear(ip)) ?? []);
    },
    tables,
    isActive,
    bootstrap: (places, timeoutMs) => bootstrap(world, places, timeoutMs),
    async addServer({ ip, zone }) {
      const { rows } = tables();
      if (rows.some((row) => row.ip === ip)) throw new Refusal(4017, "Entry already exist");
      const peer = await world.peek(ip);
      if (!peer) throw timedOut();
      if (peer.zone !== zone) throw new Refusal(4002, "Invalid argument");
      if (peer.disk) throw notAllowed("add non-empty server");
      const disk = revise([...tables().rows, { ip, zone, servesFrom: world.now() + world.delays.join }]);
      heardAt.set(ip, world.now());
      await world.store(ip, { ...disk, ip });
    },
    async deleteServer(ip) {
      const { rows } = tables();
      const row = rows.find((other) => other.ip === ip);
      if (!row) throw new Refusal(4018, "Entry not exist");
      const room = rows.some((other) => other !== row && other.zone === row.zone && isActive(other.ip));
      if (!room) throw notAllowed("deleting the last server of a zone");
      revise(
        rows.map((other) => (other === row ? { ...row, goneAt: world.now() + world.delays.leave } : other)),
      );
    },
  };
}

/** It goes on when the client leaves, and nothing rolls it back if it fails. */
async function bootstrap(world: World, places: Place[], timeoutMs: number): Promise<void> {
  if (world.read()) throw new Refusal(4015, "System error");
  const oneEach = new Set(places.map(({ zone }) => zone)).size === places.length;
  if (!oneEach || !places.some(({ ip }) => ip === world.ip)) throw new Refusal(4002, "Invalid argument");
  const peers = await Promise.all(places.map(({ ip }) => world.peek(ip)));
  if (peers.includes(undefined)) throw timedOut();
  if (peers.some((peer) => peer?.disk)) throw new Refusal(4005, "The object is initialized twice");
  if (peers.some((peer, index) => peer?.zone !== places[index]?.zone))
    throw new Refusal(4002, "Invalid argument");

  const rows = places.map((place) => ({ ...place, servesFrom: world.now() }));
  const claimed = { formed: false, rootPassword: "", version: 1, rows };
  await Promise.all(places.map(({ ip }) => world.store(ip, { ...claimed, ip })));
  await world.sleep(Math.min(world.delays.bootstrap, timeoutMs));
  if (timeoutMs < world.delays.bootstrap) throw timedOut();
  world.write({ ...claimed, ip: world.ip, formed: true, version: 2 });
}
