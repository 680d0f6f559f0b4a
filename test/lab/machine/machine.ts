// A machine is a set of private namespaces with a supervisor in it. All that it knows is in its folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdir, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { build } from "esbuild";
import * as z from "zod";
import { labSource, toolsFolder } from "../paths.ts";
import { type Waiting, waiting } from "../until.ts";
import { writeCredentials } from "./credentials.ts";
import type { Daemon } from "./daemons.ts";
import type { Orders } from "./supervisor.ts";

const PATH_INSIDE = [
  "/run/lab/bin",
  "/run/tools/conda/kubernetes/bin",
  "/run/tools/debian/root/usr/bin",
  "/usr/sbin:/usr/bin:/sbin:/bin",
].join(":");

export async function bootMachine(folder: string, orders: Orders, cgroups: string[] = []): Promise<void> {
  await furnish(folder);
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const log = await open(join(folder, "log/boot.log"), "a");
  try {
    await writeCredentials(folder, z.object({ port: z.number() }).parse(listener.address()).port);
    const machine = spawn("/bin/sh", ["enter.sh", ...cgroups], {
      cwd: folder,
      env: { PATH: PATH_INSIDE, LAB_TOOLS: toolsFolder, LAB_NODE: process.execPath },
      stdio: ["ignore", log.fd, log.fd, "ipc"],
      detached: true,
    });
    machine.send(orders, listener);
    const reply: unknown[] = await Promise.race([once(machine, "message"), once(machine, "exit")]);
    if (reply[0] !== "started")
      throw new Error(`Booting failed:\n${await readFile(join(folder, "log/boot.log"), "utf8")}`);
    machine.unref();
    machine.channel?.unref();
  } finally {
    listener.close();
    await log.close();
  }
}

/** One signal to its PID 1: the kernel then ends every process, and mounts, links and rules go with their namespaces. */
export async function haltMachine(folder: string): Promise<void> {
  const pid = initPid(folder);
  if (pid !== undefined) process.kill(pid, "SIGKILL");
  await waitingOn(folder).until("the lab's processes have ended", () => initPid(folder) === undefined);
  await rm(folder, { recursive: true, force: true });
}

/** The id on the host of the machine's PID 1, while it lives. */
export function initPid(folder: string): number | undefined {
  const recorded = readStat(join(folder, "init.stat"));
  const current = recorded && readStat(`/proc/${recorded.pid}/stat`);
  // The start time tells our process from a later one with the same id.
  return current && current.startTime === recorded.startTime && !current.ended ? current.pid : undefined;
}

export async function startDaemons(folder: string, daemons: Daemon[]): Promise<void> {
  for (const { name, command } of daemons) {
    // The supervisor must never read half a command.
    const draft = join(folder, `${name}.draft`);
    await writeFile(draft, command.join("\n"));
    await rename(draft, join(folder, "daemons", name));
  }
}

/** Kills the daemon and keeps it down. Gives it back as it was started. */
export async function stopDaemon(folder: string, name: string): Promise<Daemon> {
  const file = join(folder, "daemons", name);
  const command = await readFile(file, "utf8");
  await rm(file);
  return { name, command: command.split("\n") };
}

export function waitingOn(folder: string): Waiting {
  return waiting(() => Promise.resolve(`The logs are in ${join(folder, "log")}.`));
}

async function furnish(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await cp(labSource("inside"), folder, { recursive: true });
  await Promise.all(["log", "daemons"].map((name) => mkdir(join(folder, name))));
  const outfile = join(folder, "supervisor.cjs");
  await build({
    entryPoints: [labSource("machine/supervisor.ts")],
    outfile,
    format: "cjs",
    platform: "node",
  });
}

function readStat(path: string): { pid: number; ended: boolean; startTime: string | undefined } | undefined {
  if (!existsSync(path)) return undefined;
  const fields = readFileSync(path, "utf8").split(" ");
  return { pid: Number(fields[0]), ended: fields[2] === "Z", startTime: fields[21] };
}
