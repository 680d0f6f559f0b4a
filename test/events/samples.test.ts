import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { localBackend } from "../../shared/adapters/local/backend.ts";
import { silent } from "../../shared/base/log.ts";
import { functionNames, routes } from "../../shared/model/event.ts";
import { timeoutMs } from "../../shared/model/limits.ts";
import { reconcileOn } from "../../shared/runtime/handler.ts";
import { reknit } from "../cli/reknit.ts";
import { broken, repair } from "../shared/reconcile/scripted.ts";
import { interceptSends, rigOn } from "../shared/runtime/rig.ts";

const sampleOf = (name: string) => `events/${name}.json`;

test.each(functionNames)("%s, invoked with its sample, mends the cluster that it names", async (name) => {
  const { site, runtime, passes } = rigOn(localBackend(silent));
  runtime.sites = { admit: async () => ({ connect: () => site.kubernetes }) };
  interceptSends(runtime);
  site.plans(broken(repair("mend")));

  const batch = JSON.parse(await readFile(sampleOf(name), "utf8"));
  const answer = await reconcileOn(name, runtime)(batch, { getRemainingTimeInMillis: () => timeoutMs });

  expect(answer).toEqual({ batchItemFailures: [] });
  expect(passes).toMatchObject([{ key: { site: "paris" }, triggers: [{ type: routes[name].type }] }]);
  expect(site.ran).toEqual(["mend"]);
});

test("replay reads the samples", async () => {
  const { stdout } = await reknit(["replay", "-o", "json", ...functionNames.map(sampleOf)]);

  expect(JSON.parse(stdout).steps.map(({ event }) => event.type)).toEqual(
    functionNames.map((name) => routes[name].type),
  );
});
