/** By a seed's last digit. The engines that can choose a master get the most. */
const rota = [
  "redis",
  "mysql",
  "oceanbase",
  "cassandra",
  "emqx",
  "retention",
  "redis",
  "mysql",
  "redis",
  "redis",
] as const;

export type WorldName = (typeof rota)[number];
export const worldNames = [...new Set(rota)];
/** In these seeds, which are Redis's, faults strike only the database. Reknit then has no excuse for losing a race. */
export const sparesReknit = (seed: number) => seed % rota.length === 9;
export const worldOf = (seed: number) => rota[seed % rota.length]!;
