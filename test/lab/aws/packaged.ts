import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { copyFile, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { SQSBatchResponse } from "aws-lambda";
import { execa } from "execa";
import { unzipSync } from "fflate";
import * as z from "zod";
import { roleId } from "../../../infra/aws/roles.ts";
import { type FunctionName, functionNames } from "../../../shared/model/event.ts";
import type { Handler, Handlers } from "../../../shared/runtime/handler.ts";
import { projectFolder } from "../paths.ts";
import { type AwsCall, startGateway } from "./gateway.ts";
import { allows, describeDenial, type Grant, statementsOf } from "./iam.ts";
import { localAccount, resolved, type Template, templateSchema } from "./template.ts";

/** Whatever a function is not pointed at goes to a closed port on loopback. */
const noAccount = { AWS_EC2_METADATA_DISABLED: "true", AWS_ENDPOINT_URL: "http://127.0.0.1:9" };

/** Lambda's runtime, in short. Plain JavaScript, so that the process loads nothing but the zip. */
const bootstrap = `
  const [file, name] = process.env._HANDLER.split(".");
  const { [name]: handler } = await import("./" + file + ".mjs");
  if (handler.length > 2) throw new Error("nodejs24.x refuses a handler that takes a callback.");
  process.on("disconnect", () => process.exit());
  let counted = process.cpuUsage();
  function cpuMs() {
    const { user, system } = process.cpuUsage(counted);
    counted = process.cpuUsage();
    return (user + system) / 1000;
  }
  process.on("message", ({ id, batch, end }) =>
    handler(batch, { awsRequestId: id, getRemainingTimeInMillis: () => end - Date.now() }).then(
      (answer) => process.send({ id, answer, cpuMs: cpuMs() }),
      (error) => process.send({ id, error: String(error) })));
  process.send({ id: "ready" });`;

const noCode = `
  const { mkdirSync, writeFileSync } = require("node:fs");
  module.exports = class {
    constructor({ service }) {
      this.hooks = { "before:package:createDeploymentArtifacts": () => {
        mkdirSync(".serverless", { recursive: true });
        for (const one of Object.values(service.functions)) writeFileSync(one.package.artifact, "");
      } };
    }
  };`;

const functionSchema = z.object({
  FunctionName: z.string(),
  Handler: z.string(),
  Code: z.object({ S3Key: z.string() }),
  Environment: z.object({ Variables: z.record(z.string(), z.string()) }),
});

export interface Package {
  /** What would be `.serverless/`. */
  folder: string;
  templateFile: string;
  template: Template;
  remove(): Promise<void>;
}

/** `npm run package`, with no keys, in a folder of its own: runs neither disturb each other nor the checkout. */
export function packageStack(...flags: string[]): Promise<Package> {
  return packageWith(flags, async () => {});
}

/** The same template, but with empty zips: bundling is most of the work. */
export function packageTemplate(...flags: string[]): Promise<Package> {
  return packageWith(flags, async (cwd) => {
    const file = join(cwd, "serverless.yml");
    await writeFile(
      file,
      (await readFile(file, "utf8")).replace("- ./infra/aws/osls.cjs", "- ./no-code.cjs"),
    );
    await writeFile(join(cwd, "no-code.cjs"), noCode);
  });
}

async function packageWith(flags: string[], prepare: (cwd: string) => Promise<void>): Promise<Package> {
  const cwd = await mkdtemp(join(tmpdir(), "reknit-package-"));
  const remove = (): Promise<void> => rm(cwd, { recursive: true, force: true });
  try {
    await copyFile(join(projectFolder, "serverless.yml"), join(cwd, "serverless.yml"));
    await symlink(join(projectFolder, "infra"), join(cwd, "infra"));
    await prepare(cwd);
    const osls = join(projectFolder, "node_modules/.bin/osls");
    const env = { ...noAccount, HOME: cwd };
    await execa(process.execPath, [osls, "package", ...flags], { cwd, env, extendEnv: false });
    const folder = join(cwd, ".serverless");
    const templateFile = join(folder, "cloudformation-template-update-stack.json");
    const template = templateSchema.parse(JSON.parse(await readFile(templateFile, "utf8")));
    return { folder, templateFile, template, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

export interface PackagedOptions {
  /** Over the template's own variables: `LocalAws.env`, and whatever else the functions need. */
  env: Record<string, string>;
  onLine?: (line: string, from: string) => void;
  /** `cpuMs` is what its process has used since its last answer. */
  onAnswer?: (from: string, spent: { cpuMs: number; wallMs: number }) => void;
}

export interface PackagedFunctions {
  /** For `startPoller`. */
  handlers: Handlers;
  /** Any function of the stack, with any event. */
  invoke(name: string, event: object, timeoutMs: number): Promise<unknown>;
  /** What the functions have asked of AWS. */
  calls: AwsCall[];
  /** Kills the processes. It rejects if a function made a call that its role does not allow. */
  stop(): Promise<void>;
}

/** Runs each function from its zip, in its own process from its first invocation, and with only its role's permissions. */
export function runPackaged(built: Package, options: PackagedOptions): PackagedFunctions {
  const running = new Map<string, Promise<Instance>>();
  const roles = new Map<string, Grant[]>();
  const calls: AwsCall[] = [];
  const denied = new Set<string>();
  // A function's access key is its name.
  const gateway = startGateway(options.env, (call) => {
    calls.push(call);
    const role = roles.get(call.caller) ?? statementsOf(built.template, roleId(call.caller));
    roles.set(call.caller, role);
    if (allows(role, call.access)) return undefined;
    denied.add(describeDenial(call.caller, call.access));
    return "denied";
  });
  async function start(name: string): Promise<Instance> {
    const env = { ...options.env, ...(await gateway).env };
    return coldStart(built, name, { ...options, env }, () => running.delete(name));
  }
  function instanceOf(name: string): Promise<Instance> {
    const instance = running.get(name) ?? start(name);
    running.set(name, instance);
    return instance;
  }
  const handlerOf =
    (name: FunctionName): Handler =>
    async (batch, context) =>
      (await instanceOf(name)).invoke(batch, context);
  return {
    handlers: Object.fromEntries(functionNames.map((name) => [name, handlerOf(name)])) as Handlers,
    invoke: async (name, event, timeoutMs) =>
      (await instanceOf(name)).invoke(event, { getRemainingTimeInMillis: () => timeoutMs }),
    calls,
    async stop() {
      await Promise.allSettled([...running.values()].map(async (instance) => (await instance).kill()));
      await (await gateway).stop();
      if (denied.size > 0) throw new Error([...denied].join("\n"));
    },
  };
}

interface Instance {
  invoke(event: object, context: Parameters<Handler>[1]): Promise<SQSBatchResponse>;
  kill(): Promise<unknown>;
}

interface Reply {
  id: string;
  answer: SQSBatchResponse;
  cpuMs: number;
  error?: string;
}

async function coldStart(
  { folder, template }: Package,
  name: string,
  { env, onLine, onAnswer }: PackagedOptions,
  onExit: () => void,
): Promise<Instance> {
  const { Code, Handler, Environment, FunctionName } = functionIn(template, name);
  const cwd = await mkdtemp(join(folder, `${name}-`));
  for (const [path, bytes] of Object.entries(unzipSync(await readFile(join(folder, basename(Code.S3Key)))))) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), bytes);
  }
  const lambda = {
    _HANDLER: Handler,
    AWS_LAMBDA_FUNCTION_NAME: FunctionName,
    AWS_REGION: localAccount.region,
  };
  const keys = { AWS_ACCESS_KEY_ID: name, AWS_SECRET_ACCESS_KEY: "local" };
  const child = spawn(process.execPath, ["--input-type=module", "--eval", bootstrap], {
    cwd,
    env: { ...noAccount, ...lambda, HOME: cwd, ...Environment.Variables, ...env, ...keys },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });

  let lastLines: string[] = [];
  for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null))
    createInterface({ input }).on("line", (line) => {
      lastLines = [...lastLines.slice(-20), line];
      onLine?.(line, name);
    });
  const replies = new EventEmitter().setMaxListeners(0);
  child.on("message", (reply: Reply) => replies.emit(reply.id, reply));
  const closed = once(child, "close").then(onExit);
  const replyTo = async (id: string): Promise<Reply> => {
    const [reply] = await Promise.race([once(replies, id) as Promise<Reply[]>, closed.then(() => [])]);
    if (!reply || reply.error) throw new Error(reply?.error ?? `${name} exited.\n${lastLines.join("\n")}`);
    return reply;
  };

  await replyTo("ready");
  return {
    async invoke(batch, context) {
      const began = performance.now();
      const id = crypto.randomUUID();
      // A send to a process that has died is told by its exit.
      child.send({ id, batch, end: Date.now() + context.getRemainingTimeInMillis() }, () => {});
      const { answer, cpuMs } = await replyTo(id);
      onAnswer?.(name, { cpuMs, wallMs: performance.now() - began });
      return answer;
    },
    kill() {
      child.kill("SIGKILL");
      return closed;
    },
  };
}

function functionIn(template: Template, name: string): z.infer<typeof functionSchema> {
  const found = Object.values(template.Resources).find(
    ({ Type, Properties }) =>
      Type === "AWS::Lambda::Function" && String(Properties["FunctionName"]).endsWith(name),
  );
  return functionSchema.parse(resolved(template, found?.Properties));
}
