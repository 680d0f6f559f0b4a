import { once } from "node:events";
import { createServer } from "node:net";
import * as z from "zod";

/** For a program that would take a free port if it were given 0, but then could not be asked which. */
export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = z.object({ port: z.number() }).parse(listener.address());
  await once(listener.close(), "close");
  return port;
}
