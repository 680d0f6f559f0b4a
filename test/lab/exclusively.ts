import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { toolsFolder } from "./paths.ts";

/** Runs `work` while no other process does under that name. The kernel frees the lock of a process that dies. */
export async function exclusively<T>(name: string, work: () => Promise<T>): Promise<T> {
  const locks = join(toolsFolder, "locks");
  await mkdir(locks, { recursive: true });
  const holder = execa("flock", [join(locks, name), "sh", "-c", "echo locked; exec cat"]);
  await Promise.race([once(holder.stdout, "data"), holder]);
  try {
    return await work();
  } finally {
    holder.stdin.end();
    await holder;
  }
}
