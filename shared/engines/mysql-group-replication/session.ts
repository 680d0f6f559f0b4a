import { messageOf } from "../../base/errors.ts";
import type { Context, Credentials } from "../../engine-kit/concern.ts";
import type { DialSql, SqlClient } from "../../engine-kit/sql/client.ts";
import { readSettings, type Settings } from "./audit/settings.ts";
import { readServer } from "./read-server.ts";
import { readSigns } from "./signs.ts";
import type { Server } from "./snapshot.ts";
import { defaultPort, type MysqlSpec } from "./spec.ts";

export const wrongPassword = /^error 1045:/;

export interface Session extends Pick<SqlClient, "query" | "start"> {
  read(): Promise<Server>;
  readSettings(): Promise<Settings>;
  /** Tries another login on the same server, and tells whether the password is wrong. */
  refuses(credentials: Credentials): Promise<boolean>;
}

/** Gives this pass's one session with the pod. */
export type OpenSession = (context: Context<MysqlSpec>, pod: string) => Promise<Session>;

export function sessionsOver(dial: DialSql): OpenSession {
  return (context, pod) =>
    context.keep(`mysql/${pod}`, async () => {
      const { port = defaultPort, tls, credentials: account } = context.spec.members;
      const client = await context.logIn({ pod, port }, account, (credentials) =>
        dial(context, {
          pod,
          port,
          tls,
          credentials,
          multipleStatements: true,
          poll: readSigns,
          changesUser: true,
        }),
      );
      // Parameters are escaped with backslashes, which a server's own sql_mode can switch off.
      await client.query("SET SESSION sql_mode = '', autocommit = 1, time_zone = '+00:00'");
      return {
        ...client,
        read: () => readServer(client, context),
        readSettings: () => readSettings(client),
        refuses: (other) =>
          dial(context, { pod, port, tls, credentials: other }).then(
            (session) => {
              session.close();
              return false;
            },
            (error: unknown) => wrongPassword.test(messageOf(error)),
          ),
      };
    });
}
