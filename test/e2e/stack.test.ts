import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Package, packageTemplate } from "../lab/aws/packaged.ts";
import { projectFolder } from "../lab/paths.ts";
import { condaPrefix } from "../lab/tools.ts";

const options = [
  "subnets=subnet-0a1b2c3d,subnet-1a1b2c3d",
  "securityGroups=sg-0a1b2c3d",
  "siteAccounts=111122223333",
  "alarmEmail=on-call@example.com",
  "existingTable=true",
];

/** cfn-lint carries CloudFormation's resource schemas, and IAM's list of actions. It is slow to start, so it runs once. */
async function faultsIn(files: string[]): Promise<string[][]> {
  const python = join(await condaPrefix("cfn-lint", ["cfn-lint=1.47.1"]), "bin", "python");
  // conda-forge's launcher is broken.
  const cfnLint = ["-W", "ignore", "-c", "from cfnlint.runner import main; main()"];
  // W3005: osls writes a DependsOn that is not needed. I3510: an action must fit its resource.
  const flags = ["--format=json", "--regions=eu-west-1", "--ignore-checks=W3005", "--include-checks=I3510"];
  const { stdout } = await execa(python, [...cfnLint, ...flags, "--template", ...files], { reject: false });
  const found = JSON.parse(stdout);
  // A fault under any other name would go unseen.
  expect(found.filter(({ Filename }) => !files.includes(Filename))).toEqual([]);
  return files.map((file) =>
    found.filter(({ Filename }) => Filename === file).map(({ Rule, Message }) => `${Rule.Id} ${Message}`),
  );
}

let plain: Package;
let staging: Package;
let faults: Record<string, string[]>;

beforeAll(async () => {
  const flags = options.flatMap((option) => ["--param", option]);
  [plain, staging] = await Promise.all([
    packageTemplate(),
    packageTemplate("--stage", "staging", "--region", "eu-west-1", ...flags),
  ]);
  const files = {
    plain: plain.templateFile,
    staging: staging.templateFile,
    misspelt: join(plain.folder, "misspelt.json"),
    site: join(projectFolder, "infra/aws/site.yml"),
  };
  const misspelt = JSON.stringify(plain.template).replace("SqsManagedSseEnabled", "SqsManagedSSE");
  await writeFile(files.misspelt, misspelt.replace("dynamodb:PutItem", "dynamodb:PutRow"));
  const found = await faultsIn(Object.values(files));
  faults = Object.fromEntries(Object.keys(files).map((name, index) => [name, found[index]!]));
});
afterAll(() => Promise.all([plain?.remove(), staging?.remove()]));

test("the template fits CloudFormation's schemas, which do catch a mistake", () => {
  expect(faults["plain"]).toEqual([]);
  expect(faults["misspelt"]?.join("\n")).toContain("SqsManagedSSE");
  expect(faults["misspelt"]?.join("\n")).toMatch(/putrow/i);
});

test("so does the template of another stage, with every option set", () => {
  expect(faults["staging"]).toEqual([]);
  expect(staging.template.Resources).not.toHaveProperty("Table");
  expect(staging.template.Outputs["TableName"]?.Value).toBe("reknit-staging");
});

test("so does the template of a site's identities", () => {
  expect(faults["site"]).toEqual([]);
});
