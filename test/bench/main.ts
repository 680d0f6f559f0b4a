import { join } from "node:path";
import { Argument, Command } from "commander";
import { execa } from "execa";
import { labDown, labUp } from "../lab/lab.ts";

const needsLab: Record<string, boolean> = {
  "cold-import": false,
  "forwarder-memory": false,
  replay: false,
  cost: false,
  pass: false,
  namespace: false,
  fleet: false,
  pages: false,
  "api-server": true,
  notice: true,
  failover: true,
  switchover: true,
  drain: true,
  "cluster-restart": true,
  sentinel: true,
  "mysql-rejoin": true,
  "mysql-switchover": true,
};

const { args } = new Command("npm run bench --")
  .description(
    "Runs the benchmarks one at a time, each beside its baseline. Keep the machine otherwise idle.",
  )
  .addArgument(new Argument("[names...]", "only these").choices(Object.keys(needsLab)))
  .parse();

let startedLab = false;
try {
  for (const name of Object.keys(needsLab).filter((each) => args.length === 0 || args.includes(each))) {
    if (needsLab[name] && !startedLab) startedLab = (await labUp(console.error)).started;
    console.log(`\n${name}`);
    const main = join(import.meta.dirname, name, "main.ts");
    const { failed } = await execa("tsx", [main], { preferLocal: true, stdio: "inherit", reject: false });
    if (failed) process.exitCode = 1;
  }
} finally {
  if (startedLab) await labDown();
}
