import * as z from "zod";

/** What a server keeps on its volume once it belongs to a cluster. */
export const diskSchema = z.object({
  /** The address that it joined with. It cannot serve from another. */
  ip: z.string(),
  /** False from the moment a bootstrap claims it until that bootstrap ends. */
  formed: z.boolean(),
  rootPassword: z.string(),
  /** The highest version of the list wins. */
  version: z.int(),
  rows: z.array(
    z.object({ ip: z.string(), zone: z.string(), servesFrom: z.number(), goneAt: z.number().optional() }),
  ),
});
export type Disk = z.infer<typeof diskSchema>;

export const peerSchema = z.object({ zone: z.string(), disk: diskSchema.optional() });
export type Peer = z.infer<typeof peerSchema>;

/** All that a stand-in needs from outside. A pod gives it real ones; a unit test gives it models. */
export interface World {
  ip: string;
  delays: Delays;
  now(): number;
  sleep(ms: number): Promise<void>;
  read(): Disk | undefined;
  write(disk: Disk): void;
  /** Undefined unless a server is up at that address. */
  peek(ip: string): Promise<Peer | undefined>;
  store(ip: string, disk: Disk): Promise<void>;
}

/**
 * In milliseconds. The agent's 15 seconds and the session's timeout are the real ones.
 * The rest vary with the machine, and only their order matters.
 */
const fullDelays = {
  agentSaysLive: 15_000,
  portOpens: 20_000,
  acceptsLogins: 25_000,
  queryTimeout: 10_000,
  bootstrap: 60_000,
  join: 10_000,
  leave: 10_000,
  lease: 10_000,
};
export type Delays = typeof fullDelays;

export function scaledDelays(scale: number): Delays {
  const scaled = Object.entries(fullDelays).map(([name, ms]) => [name, ms * scale]);
  return Object.fromEntries(scaled) as Delays;
}

export class Refusal extends Error {
  override name = "Refusal";
  readonly errno: number;
  readonly sqlState: string;

  constructor(errno: number, message: string, sqlState = "HY000") {
    super(message);
    this.errno = errno;
    this.sqlState = sqlState;
  }
}
