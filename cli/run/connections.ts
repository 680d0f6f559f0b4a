import { Gauge, type Registry } from "prom-client";
import {
  type ConnectionPool,
  connectionPool,
  type PoolOptions,
} from "../../shared/adapters/local/connections/pool.ts";
import { socketsForTerm } from "../../shared/adapters/local/fence.ts";
import type { LeaderElection } from "../../shared/adapters/local/leader-election.ts";
import type { Site } from "../../shared/fleet/sites/site.ts";

interface Options extends Omit<PoolOptions, "clientFor"> {
  site: Site;
  leader: Pick<LeaderElection, "termIn">;
  metrics: Registry;
}

/** Keeps connections to one site's databases, in the namespaces whose Leases this process holds. */
export function keepConnections({ site, leader, metrics, ...options }: Options): ConnectionPool {
  const pool = connectionPool({
    ...options,
    clientFor(namespace) {
      const term = leader.termIn(namespace);
      return term && socketsForTerm(site, term);
    },
  });
  const kept: Gauge = new Gauge({
    name: "reknit_kept_connections",
    help: "Connections to databases that are kept between passes.",
    registers: [metrics],
    collect: () => kept.set(pool.size()),
  });
  return pool;
}
