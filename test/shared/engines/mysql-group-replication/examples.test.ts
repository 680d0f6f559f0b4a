import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { expect, test } from "vitest";
import { NotInFiles } from "../../../../shared/base/errors.ts";
import { specSchema } from "../../../../shared/engines/all.ts";
import { mysqlGroupReplication } from "../../../../shared/engines/mysql-group-replication/engine.ts";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { auditGrants, grants } from "../../../lab/mysql/manifests.ts";
import { siteModel } from "../../../models/site.ts";

const folder = "infra/examples/mysql-group-replication";
const page = readFileSync("docs/engines/mysql-group-replication.md", "utf8");

test.each(readdirSync(folder))("%s is a valid spec, and the doc page links to it", (file) => {
  const { spec } = yaml.load(readFileSync(`${folder}/${file}`, "utf8"));
  expect(specSchema.parse(spec).mysqlGroupReplication).toBeDefined();
  expect(page).toContain(`${folder}/${file}`);
});

test("the documented grants are those of the lab's accounts", () => {
  expect(page.match(/^GRANT .*/gm)).toEqual([...grants, ...auditGrants]);
});

test("from files, with only a selector, the servers are unknown and nothing is planned for them", async () => {
  const labels = { app: "db" };
  const spec = { mode: "heal", mysqlGroupReplication: { members: { selector: { matchLabels: labels } } } };
  const site = siteModel(spec, { mysqlGroupReplication });
  site.kubernetes.put(pods, {
    metadata: { name: "db-0", labels },
    status: {
      phase: "Running",
      podIP: "10.0.0.1",
      containerStatuses: [{ name: "mysql", state: { running: {} } }],
    },
  });
  site.kubernetes.dial = () => {
    throw new NotInFiles("files hold no servers");
  };

  const { reports, lookAgainMs } = await site.pass();

  expect(reports[0]).toMatchObject({
    status: { state: "Unknown", summary: "Files cannot show the group." },
    findings: [{ code: "StateUnknown" }],
    outcomes: [],
  });
  expect(lookAgainMs).toBeUndefined();
});
