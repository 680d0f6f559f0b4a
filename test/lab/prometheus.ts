import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import * as z from "zod";
import { freePort } from "./free-port.ts";
import { debianPrefix } from "./tools.ts";

const samplesSchema = z.array(
  z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) }),
);
const replySchema = z.object({ data: z.object({ result: samplesSchema }) });

/** Debian's, because conda-forge's comes without promtool. */
async function program(name: "prometheus" | "promtool"): Promise<string> {
  return join(await debianPrefix("prometheus", ["prometheus"]), "usr/bin", name);
}

/** Rejects with what promtool printed, if it finds fault. */
export async function promtool(args: string[], input = ""): Promise<string> {
  return (await execa(await program("promtool"), args, { input })).stdout;
}

export interface Prometheus {
  query(expression: string): Promise<{ labels: Record<string, string>; value: number }[]>;
  stop(): Promise<void>;
}

/** A real Prometheus on loopback, with its files in `folder`. It answers a moment after this resolves. */
export async function startPrometheus(folder: string, config: object): Promise<Prometheus> {
  const [file, path] = [join(folder, "prometheus.json"), await program("prometheus")];
  await writeFile(file, JSON.stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [`--config.file=${file}`, `--storage.tsdb.path=${folder}`, `--web.listen-address=${address}`];
  const server = execa(path, flags, { reject: false });
  return {
    async query(query) {
      const body = new URLSearchParams({ query });
      const response = await fetch(`http://${address}/api/v1/query`, { method: "POST", body });
      if (!response.ok) throw new Error(`${query}: ${await response.text()}`);
      const { result } = replySchema.parse(await response.json()).data;
      return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
    },
    async stop() {
      server.kill("SIGKILL");
      await server;
    },
  };
}
