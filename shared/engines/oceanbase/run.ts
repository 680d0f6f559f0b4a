import { seconds } from "../../base/duration.ts";
import { messageOf, Settled, Stale } from "../../base/errors.ts";
import { type SqlClient, SqlError } from "../../engine-kit/sql/client.ts";
import { isLive } from "../../kubernetes/pod-state.ts";
import { pods } from "../../kubernetes/resources.ts";
import type { Action } from "../../model/plan.ts";
import { agentOf } from "./agent.ts";
import { type Command, type CommandOf, commandSchema, type Endpoint, formatAddress } from "./commands.ts";
import { isSameProcess, processOf } from "./container.ts";
import type { Clients } from "./observe.ts";
import { readServerList, sessionWith } from "./session.ts";
import type { OceanbaseContext } from "./snapshot.ts";

/** A refusal comes at once. Slower work goes on in the server, and a later pass sees how it ended. */
const refusalWaitMs = seconds(2);

/** The server gave up waiting, or could not reach a peer: the bootstrap may still be running. */
const outcomeUnknown = 4012;

export async function run(clients: Clients, action: Action, context: OceanbaseContext): Promise<void> {
  const command = commandSchema.parse(action);
  const { name } = command.target;
  const session = (pod: string): Promise<SqlClient> => sessionWith(clients.dialSql, context, pod);
  if (command.verb === "bootstrap") return bootstrap(command, await session(name), context);

  await confirmPods(command, context);
  switch (command.verb) {
    case "start":
      return agentOf(clients.http, context, name, command.agentPort).start(command);
    case "mark-ready":
      return agentOf(clients.http, context, name, command.agentPort).markReady();
    case "set-timeout":
      await (await session(name)).query("SET SESSION ob_query_timeout = ?", [command.timeoutMs * 1000]);
      return;
    case "add-server":
      return addServer(command, await session(command.through));
    case "delete-server":
      return deleteServer(command, await session(command.through));
  }
}

async function confirmPods(command: Command, { kubernetes, cluster, spec }: OceanbaseContext): Promise<void> {
  await Promise.all(
    command.pods.map(async (seen) => {
      const pod = await kubernetes.get(pods, { namespace: cluster.namespace, name: seen.pod });
      const same =
        pod && isLive(pod) && pod.status.podIP === seen.ip && isSameProcess(processOf(pod, spec), seen);
      if (!same) throw new Stale(`Pod ${seen.pod} changed since it was seen`);
    }),
  );
}

async function bootstrap(
  command: CommandOf<"bootstrap">,
  session: SqlClient,
  context: OceanbaseContext,
): Promise<void> {
  const { region, servers, memory } = command;
  try {
    await confirmPods(command, context);
    await session.query("SELECT 1");
  } catch (error) {
    throw new Settled(`nothing was sent: ${messageOf(error)}`, { ...memory, attempt: undefined });
  }

  const inRegion = region === undefined ? [] : [region];
  const clause = `${region === undefined ? "" : "REGION ? "}ZONE ? SERVER ?`;
  try {
    await session.start(
      `ALTER SYSTEM BOOTSTRAP ${servers.map(() => clause).join(", ")}`,
      servers.flatMap((server) => [...inRegion, server.zone, formatAddress(server)]),
      refusalWaitMs,
    );
  } catch (error) {
    if (!(error instanceof SqlError) || error.errno === outcomeUnknown) throw error;
    const refusal = { errno: error.errno, message: context.redact(error.message).slice(0, 500) };
    throw new Settled(error.message, { ...memory, attempt: { ...memory.attempt, refusal } });
  }
}

async function addServer({ server }: CommandOf<"add-server">, session: SqlClient): Promise<void> {
  const rows = await readServerList(session);
  if (rows.some(({ host }) => host === server.host)) throw new Stale(`${server.host} has been added already`);
  await session.start(
    "ALTER SYSTEM ADD SERVER ? ZONE ?",
    [formatAddress(server), server.zone],
    refusalWaitMs,
  );
}

async function deleteServer(
  { server, successors }: CommandOf<"delete-server">,
  session: SqlClient,
): Promise<void> {
  const rows = await readServerList(session);
  const stateOf = (wanted: Endpoint): string | undefined =>
    rows.find((row) => formatAddress(row) === formatAddress(wanted))?.state;
  if (stateOf(server) !== "inactive" || successors.some((successor) => stateOf(successor) !== "serving")) {
    throw new Stale(`the servers of zone ${server.zone} changed since they were seen`);
  }
  await session.start("ALTER SYSTEM DELETE SERVER ?", [formatAddress(server)], refusalWaitMs);
}
