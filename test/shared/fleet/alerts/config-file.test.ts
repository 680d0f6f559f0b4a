import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAlerts, readAlertsFile } from "../../../../shared/fleet/alerts/config-file.ts";
import { takes } from "../../../../shared/fleet/alerts/routing.ts";
import { folderForTest } from "../../runtime/backends.ts";

const clean = `dashboardUrl: https://reknit.example.com
sinks:
  - name: team
    type: slack
    url: https://hooks.example.com/s3cret
    sites: [prod-*, lyon]
  - name: pager
    type: pagerduty
    routingKey: ${"a".repeat(32)}
`;
const parse = (text: string) => parseAlerts({ name: "alerts.yaml", text });

test.each([
  ["CRLF and a BOM", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
  ["markers, comments and blank lines", `# ours\n---\n\n${clean.replaceAll("\n", "  \n\n")}---\n`],
  ["JSON", JSON.stringify(parse(clean), null, "\t")],
  ["a field left empty", `${clean}    sites:\n`],
  ["one severity with no brackets", `${clean}    severities: critical\n`],
  ["a key in a block, with its newline", clean.replace("routingKey: ", "routingKey: |\n      ")],
])("reads a file with %s as the clean one", async (_how, content) => {
  const path = join(await folderForTest(), "alerts.yaml");
  await writeFile(path, content);

  expect(await readAlertsFile(path)).toEqual(parse(clean));
});

test.each([
  ["", "it is empty"],
  [`${clean}---\n${clean}`, "a second document"],
  [clean.replace("sites:", "site:"), "sinks[0]: unknown field site"],
  [clean.replace("https://hooks", "hooks"), "sinks[0].url: must be an http"],
  [clean.replace("pager\n", "team\n"), "two sinks have the same name"],
  [clean.replace("a".repeat(32), "s3cret"), "sinks[1].routingKey: must be the 32"],
  [clean.replace("type: slack", "type: s3cret"), "sinks[0].type"],
  ["sinks: [{ name: a, type: slack, url:https://x/s3cret: 1 }]", "unknown field (not shown)"],
  ["sinks: [{ name: a, type: webhook, url: 'https://x', secret: s3cret }]", "at least 24 bytes"],
  ["sinks: [{ name: a, type: webhook, secret: *s3cret }]", "Quote a value"],
  [`${clean}stuckAfter: 5s\n`, "stuckAfter: must be at least 1m"],
])("refuses a bad file, and quotes no secret (%#)", (text, why) => {
  expect(() => parse(text)).toThrow(why);
  expect(() => parse(text)).not.toThrow("s3cret");
});

test("routes by site and severity, and pages only for what is critical", () => {
  const routed = (topic: Parameters<typeof takes>[1]) =>
    parse(clean)
      .sinks.filter((sink) => takes(sink, topic))
      .map(({ name }) => name);

  expect(routed({ kind: "NeedsAttention", site: "prod-eu" })).toEqual(["team", "pager"]);
  expect(routed({ kind: "NeedsAttention", site: "lyon-2" })).toEqual(["pager"]);
  expect(routed({ kind: "SiteSilent", site: "lyon" })).toEqual(["team"]);
  expect(routed({ kind: "DeadLetters" })).toEqual([]);
});
