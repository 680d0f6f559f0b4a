import { once } from "node:events";
import { mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "../../functions/api/app.ts";
import type { ApiDependencies } from "../../functions/api/dependencies.ts";
import { memoryTokens } from "../../shared/adapters/local/access-tokens.ts";
import { createToken, longestLifeMs } from "../../shared/fleet/access/token.ts";
import { cannot } from "../failure.ts";
import type { ListenAddress } from "../flags/watch.ts";

export type Served = Omit<ApiDependencies, "tokens" | "now">;

export interface Listening {
  url: string;
  close(): Promise<void>;
}

/** Serves the API and the dashboard, with one admin token. It goes to a file, since this process's output is a log. */
export async function listen(
  { host, port, tokenFile }: ListenAddress & { tokenFile?: string },
  dependencies: Served,
): Promise<Listening> {
  const { log } = dependencies;
  const tokens = memoryTokens();
  const { token } = await createToken(tokens, {
    name: "local",
    role: "admin",
    sites: "*",
    lifeMs: longestLifeMs,
  });
  const app = createApp({ ...dependencies, tokens, now: Date.now });
  const respond = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(port, host), "listening").catch(
    cannot("listen", "Give --listen another address."),
  );

  const saved = await saveToken(token, tokenFile).catch((error: unknown) => {
    server.close();
    return cannot("write the token", "Give --token-file another path.")(error);
  });
  const bound = server.address() as AddressInfo;
  const url = `http://${host.includes(":") ? `[${host}]` : host}:${bound.port}`;
  log.info(`The dashboard and the API are at ${url}. Sign in with the token in ${saved.file}`);
  if (!/^(127\.|::1$)/.test(bound.address))
    log.warn(
      "This is plain HTTP. Beyond this machine, put TLS in front of it: browsers sign in over nothing else.",
    );

  return {
    url,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await Promise.all([closed, saved.remove()]);
    },
  };
}

async function saveToken(
  token: string,
  given: string | undefined,
): Promise<{ file: string; remove(): Promise<void> }> {
  const folder = given === undefined ? await mkdtemp(join(tmpdir(), "reknit-")) : undefined;
  const file = given ?? join(folder ?? "", "token");
  // A token file that a killed run left behind is replaced. Any other file is kept, and makes the write fail.
  const isFile = (await stat(file).catch(() => undefined))?.isFile();
  if (isFile && /^(reknit_\w+)?\s*$/.test(await readFile(file, "utf8"))) await rm(file);
  await writeFile(file, `${token}\n`, { mode: 0o600, flag: "wx" });
  return { file, remove: () => rm(folder ?? file, { force: true, recursive: folder !== undefined }) };
}
