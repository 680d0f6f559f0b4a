import type { SiteRecord } from "../../shared/adapters/aws/sites/record.ts";
import { awsTokens, siteServer } from "../../shared/adapters/aws/sites/server.ts";
import { hasStatus } from "../../shared/base/errors.ts";
import { checkSite, type Need, type SiteCheck } from "../../shared/fleet/sites/check.ts";
import { exitCodes } from "../command.ts";
import { cannot, reasonOf } from "../failure.ts";
import { siteCommandLine, type StackFlags } from "../flags/stack.ts";
import { line, page, type Screen } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { table } from "../output/table.ts";
import { inStack } from "../stack.ts";

export function check(name: string, flags: StackFlags): Promise<void> {
  return inStack(flags, async (stack) => {
    const site = await stack.site(name);
    const server = siteServer(site, awsTokens(stack.connection));
    await server.authorize().catch(cannot(`get the credentials of site "${name}"`));
    const result = await checkSite(server, site.namespaces).catch((error: unknown) => {
      throw new Error(explain(error, site, flags), { cause: error });
    });
    const ready = result.crdInstalled && result.missing.every(({ optional }) => optional);
    print(flags.output, { site: name, ready, ...result }, (screen) => report(screen, name, ready, result));
    if (!ready) process.exitCode = exitCodes.findings;
  });
}

function explain(error: unknown, { name, server, credentials }: SiteRecord, flags: StackFlags): string {
  if (!hasStatus(error, 401)) return `Cannot check site "${name}" at ${server.url}: ${reasonOf(error)}`;
  const cure =
    credentials.kind === "eks"
      ? `Is the cluster's name ${credentials.cluster}, and has it an access entry for ${credentials.roleArn}?`
      : `Store the current token with: ${siteCommandLine("token", name, flags)}`;
  return `Site "${name}" turned down its credentials. ${cure}`;
}

function report(
  screen: Screen,
  name: string,
  ready: boolean,
  { crdInstalled, tried, missing }: SiteCheck,
): string {
  const readiness = ready
    ? ({ text: "is ready", style: "green" } as const)
    : ({ text: "is not ready", style: "red" } as const);
  const advice = [
    ...(crdInstalled ? [] : ["The StatefulCluster CRD is not installed."]),
    ...(ready ? [] : ["Install or upgrade the chart, with the namespaces that the site was added with."]),
  ];
  return page(
    [line(screen, [`${name} `, readiness, `: it has ${tried - missing.length} of ${tried} permissions.`])],
    table<Need>(screen, missing, {
      MISSING: ({ verb, resource }) => `${verb} ${resource}`,
      NAMESPACE: ({ namespace }) => namespace ?? "(all)",
      OPTIONAL: ({ optional }) => optional && `reconciler.${optional}`,
      WHY: ({ why }) => why,
    }),
    advice.map((sentence) => line(screen, [sentence])),
  );
}
