/** How long a function may run. Every other time here follows from it. */
export const timeoutMs = 30_000;

/** A function is dead before anyone can succeed it, so the lock needs no heartbeat. */
export const leaseMs = timeoutMs + 5000;

/** How long a message stays hidden once received. It outlasts the lease, so a crashed holder's finds the lock free. */
export const visibilityMs = 6 * timeoutMs;

/** A pass ends this long after its function began, which leaves time to release the lock. */
export const passesEndMs = timeoutMs - 2000;

/** With less than this left, a further pass could hardly act, so it is left to a new invocation. */
export const shortestPassMs = (2 * timeoutMs) / 3;

/** A message that fails this often goes to the dead-letter queue. */
export const maxReceives = 5;

/** How many connections to its databases `reknit run` keeps at each site. Each is a port-forward through the API server. */
export const defaultKeptConnections = 600;
