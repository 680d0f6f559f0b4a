// The AWS backend of one site, as a process that the benchmark can pause: the forwarders, SQS, DynamoDB and Lambda.
import { readFileSync } from "node:fs";
import { silent } from "../../../../shared/base/log.ts";
import { startForwarder } from "../../../../shared/forwarder/forwarder.ts";
import { serverFromKubeconfig } from "../../../../shared/kubernetes/kubeconfig.ts";
import { functionNames } from "../../../../shared/model/event.ts";
import type { Handler, Handlers } from "../../../../shared/runtime/handler.ts";
import { startLocalAws } from "../../../lab/aws/local-aws.ts";
import { type PackagedFunctions, runPackaged } from "../../../lab/aws/packaged.ts";
import { startPoller } from "../../../lab/aws/poller.ts";
import { registerSite } from "../../../lab/aws/site.ts";
import { chartDefaults } from "../chart.ts";

const [kubeconfig, builtFile = ""] = process.argv.slice(2);
const built = JSON.parse(readFileSync(builtFile, "utf8"));
const aws = await startLocalAws();
await registerSite(aws, "bench", { kubeconfig });

/** Lambda gives each invocation an instance to itself. Two cores have room for only a few. */
const instances = Array.from({ length: 3 }, () => runPackaged(built, { env: aws.env }));

function handlerOf(name: keyof Handlers): Handler {
  const busy = new Map<PackagedFunctions, number>(instances.map((instance) => [instance, 0]));
  return async (batch, context) => {
    const [instance] = [...busy].reduce((least, each) => (each[1] < least[1] ? each : least));
    busy.set(instance, busy.get(instance)! + 1);
    return instance.handlers[name](batch, context).finally(() => busy.set(instance, busy.get(instance)! - 1));
  };
}

startPoller(
  aws.queues,
  Object.fromEntries(functionNames.map((name) => [name, handlerOf(name)])) as Handlers,
  silent,
);
const server = serverFromKubeconfig({ kubeconfig });
for (let replica = 0; replica < chartDefaults.replicas; replica++)
  startForwarder({
    server,
    site: "bench",
    queue: aws.backend.queue,
    log: silent,
    resyncMs: chartDefaults.resyncMs,
  });
