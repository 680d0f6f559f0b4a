// How long a fresh Node process takes to import each function's zip, beside an empty handler that is bundled alike.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { unzipSync } from "fflate";
import { zipFunction } from "../../../infra/aws/bundle.ts";
import { functionNames } from "../../../shared/model/event.ts";
import { packageStack } from "../../lab/aws/packaged.ts";
import { type Figure, percentile, report } from "../report.ts";

const { values: flags } = parseArgs({
  options: { node: { type: "string", default: process.execPath }, rounds: { type: "string", default: "31" } },
});

const env = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_REGION: "us-east-1",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  REKNIT_STACK: "reknit",
  REKNIT_TABLE: "reknit",
  REKNIT_QUEUE_URL_PREFIX: "http://127.0.0.1:9/000000000000/reknit-",
  REKNIT_OWN_ROLE_IDS: "",
};

/** Plain JavaScript, so that the process loads nothing but the zip. Node's own start is left out. */
const stopwatch = `
  const [entry, ...later] = process.argv.slice(1);
  const [started, cpuAtStart] = [performance.now(), process.cpuUsage()];
  const { handler } = await import(entry);
  const [wall, { user, system }] = [performance.now() - started, process.cpuUsage(cpuAtStart)];
  for (const chunk of later) await import(chunk);
  const withFirstEvent = performance.now() - started;
  if (typeof handler !== "function") throw new Error(entry + " has no handler.");
  console.log(JSON.stringify({ wall, cpu: (user + system) / 1000, withFirstEvent }));`;

type Sample = Record<"wall" | "cpu" | "withFirstEvent", number>;

/** Text that only one chunk has: the client for an EKS site's token, and the Redis driver. */
const [siteToken, redisDriver] = ["k8s-aws-v1.", "node_modules/ioredis/built/Redis.js"];
const loadedByFirstEvent: Record<string, string[]> = {
  ...Object.fromEntries(functionNames.map((name) => [name, [siteToken, redisDriver]])),
  api: [],
  sweep: [siteToken],
};

async function unzipped(name: string, zip: Uint8Array, entry: string) {
  const files = Object.entries(unzipSync(zip)).map(([path, bytes]) => ({
    path: join(built.folder, name, path),
    bytes: Buffer.from(bytes),
  }));
  for (const { path, bytes } of files) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, bytes);
  }
  const later = (loadedByFirstEvent[name] ?? []).map((text) => {
    const chunk = files.find(({ bytes }) => bytes.includes(text));
    if (!chunk) throw new Error(`No file of ${name} holds ${text}.`);
    return chunk.path;
  });
  return { name, files: [join(built.folder, name, `${entry}.mjs`), ...later], samples: [] as Sample[] };
}

const built = await packageStack();
try {
  const emptyEntry = "test/bench/cold-import/baseline/main";
  const empty = await unzipped("empty", await zipFunction(`${emptyEntry}.ts`), emptyEntry);
  const functions = await Promise.all(
    Object.keys(loadedByFirstEvent).map(async (name) =>
      unzipped(name, await readFile(join(built.folder, `${name}.zip`)), `functions/${name}`),
    ),
  );
  for (let round = 1; round <= Number(flags.rounds); round++) {
    console.error(`Round ${round} of ${flags.rounds}`);
    for (const { files, samples } of [empty, ...functions]) {
      const args = ["--input-type=module", "--eval", stopwatch, ...files];
      samples.push(JSON.parse((await execa(flags.node, args, { env, extendEnv: false })).stdout));
    }
  }

  const figures = (measure: string, clock: keyof Sample, atMost?: number): Figure[] => {
    const median = (samples: Sample[]) =>
      percentile(
        samples.map((sample) => sample[clock]),
        0.5,
      );
    return functions.map(({ name, samples }) => ({
      measure: `${measure}: ${name}`,
      unit: "ms",
      reknit: median(samples),
      baseline: median(empty.samples),
      atMost,
    }));
  };
  console.log(`Node is ${(await execa(flags.node, ["--version"])).stdout}.`);
  report([
    ...figures("Import", "wall", 1.5),
    ...figures("Import, CPU time", "cpu"),
    ...figures("With the first event's imports", "withFirstEvent"),
  ]);
} finally {
  await built.remove();
}
