// A machine is a set of private namespaces with a supervisor in it. All that it knows is in its folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdir, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:net";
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

/** Boots a machine for an API server, which a port on the host's loopback leads to. */
export async function bootMachine(folder: string, orders: Orders, cgroups: string[] = []): Promise<void> {
  await furnish(folder);
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  try {
    await writeCredentials(folder, z.object({ port: z.number() }).parse(listener.address()).port);
    await powerOn(folder, orders, { cgroups, listener });
  } finally {
    listener.close();
  }
}

interface Surroundings {
  cgroups: string[];
  listener?: Server;
  /** The PID 1 of another machine. This one then ends when that one does. */
  within?: number;
}

/** Starts a machine whose folder is furnished. */
export async function powerOn(
  folder: string,
  orders: Orders,
  { cgroups, listener, within }: Surroundings,
): Promise<void> {
  const log = await open(join(folder, "log/boot.log"), "a");
  const outer = within === undefined ? [] : [`--pid=/proc/${within}/ns/pid`];
  const { GOGC, GOMAXPROCS } = process.env;
  try {
    const machine = spawn("nsenter", [...outer, "sh", "enter.sh", ...cgroups], {
      cwd: folder,
      env: { PATH: PATH_INSIDE, LAB_TOOLS: toolsFolder, LAB_NODE: process.execPath, GOGC, GOMAXPROCS },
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
    await log.close();
  }
}

/** One signal to its PID 1: the kernel then ends every process, and mounts, links and rules go with their namespaces. */
export async function powerOff(folder: string): Promise<void> {
  const pid = initPid(folder);
  if (pid !== undefined) process.kill(pid, "SIGKILL");
  await waitingOn(folder).until("the lab's processes have ended", () => initPid(folder) === undefined);
}

export async function haltMachine(folder: string): Promise<void> {
  await powerOff(folder);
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

export async function furnish(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await cp(labSource("inside"), folder, { recursive: true });
  await Promise.all(["log", "daemons"].map((name) => mkdir(join(folder, name))));
  await build({
    entryPoints: [labSource("machine/supervisor.ts"), labSource("machine/registry.ts")],
    outdir: folder,
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    platform: "node",
  });
}

function readStat(path: string): { pid: number; ended: boolean; startTime: string | undefined } | undefined {
  if (!existsSync(path)) return undefined;
  const fields = readFileSync(path, "utf8").split(" ");
  return { pid: Number(fields[0]), ended: fields[2] === "Z", startTime: fields[21] };
}
