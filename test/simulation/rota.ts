/** By a seed's last digit, unless a world is asked for. The engines that can choose a master get the most. */
const rota = [
  "redis",
  "mysql",
  "oceanbase",
  "cassandra",
  "emqx",
  "retention",
  "mongodb",
  "mysql",
  "redis-cluster",
  "redis",
] as const;

export type WorldName = (typeof rota)[number];
export const worldNames = [...new Set(rota)];

/** One run of the simulation. */
export interface Play {
  world: WorldName;
  seed: number;
}

/** In these seeds, faults strike only the database. Reknit then has no excuse for losing a race. */
export const sparesReknit = (seed: number) => seed % rota.length === 9;
export const playOf = (seed: number, world = rota[seed % rota.length]!): Play => ({ world, seed });
