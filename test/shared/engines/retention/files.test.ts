import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { expect, test } from "vitest";
import { specSchema } from "../../../../shared/engines/all.ts";
import { diagnoseCluster } from "../../../../shared/inspect/diagnose/diagnose-cluster.ts";
import { readDump } from "../../../../shared/inspect/files/dump.ts";
import { claims, pods, type Resource, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { type BlueGreen, blueGreen, labels } from "../../../models/blue-green.ts";

const selector = { matchLabels: labels };
const retention = { selector, revisionHistoryLimit: 1, deleteVolumes: true, gracePeriod: "0s" };
const example = (path: string) => yaml.load(readFileSync(`infra/examples/${path}`, "utf8")).spec;

/** a is gone and left its claims, b and c are retired, and d serves. */
function leaked() {
  const site = blueGreen();
  for (const revision of ["a", "b", "c", "d"]) site.rollOut(revision, { labels: { ...labels, revision } });
  site.kubernetes.remove(statefulSets, "a");
  return site;
}

async function diagnose(site: BlueGreen, spec: object, kinds: Resource[] = [statefulSets, claims, pods]) {
  const items = kinds.flatMap((resource) =>
    site.kubernetes
      .all(resource)
      .map((item) => ({ apiVersion: resource.apiVersion, kind: resource.kind, ...Object(item) })),
  );
  const { kubernetes } = await readDump([
    { name: "dump.yaml", text: yaml.dump({ apiVersion: "v1", kind: "List", items }) },
  ]);
  const cluster = { namespace: "shop", name: "broker", uid: "", spec, status: {} };
  const { state, findings, actions } = await diagnoseCluster(cluster, { kubernetes, now: site.now });
  const deletions = actions.filter(({ verb }) => verb === "delete");
  return {
    state,
    findings,
    codes: findings.map(({ code }) => code),
    deletions,
    names: deletions.map(({ target }) => target.name),
  };
}

test("a leak that is only reported is not headed Healthy", async () => {
  expect((await diagnose(leaked(), { retention: { selector } })).state).toBe("Leaking");
});

test("a dump is enough to plan the deletions", async () => {
  const { deletions, codes } = await diagnose(leaked(), { retention });

  expect(deletions).toMatchObject([
    { target: { kind: "StatefulSet", name: "b" }, propagation: "Background" },
    { target: { kind: "PersistentVolumeClaim", name: "data-a-0" } },
    { target: { kind: "PersistentVolumeClaim", name: "data-a-1" } },
  ]);
  expect(codes).toEqual(["RevisionBeyondLimit", "OrphanedClaims"]);
});

test("a dump that was never stamped shows the leak, with the whole grace period to come", async () => {
  const { findings, names } = await diagnose(leaked(), { retention: { ...retention, gracePeriod: "1h" } });

  expect(names).toEqual([]);
  expect(findings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/StatefulSet b, with 2 GiB.*1h after Reknit stamps it/),
    expect.stringMatching(/StatefulSet a is gone, and left 2 GiB/),
  ]);
});

test("without pods in the dump, no claim is taken for unmounted", async () => {
  const { names, codes } = await diagnose(leaked(), { retention }, [statefulSets, claims]);

  expect(names).toEqual(["b"]);
  expect(codes).toEqual(["RevisionBeyondLimit", "RevisionHeld", "RetentionPartlyUnknown"]);
});

test("without claims in the dump, none is taken for unowned", async () => {
  const { deletions } = await diagnose(leaked(), { retention }, [statefulSets, pods]);

  expect(deletions).toMatchObject([{ target: { name: "b" }, propagation: "Orphan" }]);
});

test("without StatefulSets in the dump, no claim is taken for an orphan", async () => {
  expect(await diagnose(leaked(), { retention }, [claims, pods])).toMatchObject({
    codes: ["NotInFiles"],
    names: [],
  });
});

test.each([[[statefulSets, claims, pods]], [[statefulSets, claims]]])(
  "files cannot show an engine's sessions, so its leak is reported and held (%#)",
  async (kinds) => {
    const emqx = { nodes: { selector, credentials: { secret: "keys" } } };
    const { names, codes } = await diagnose(leaked(), { retention, emqx }, kinds);

    expect(names).toEqual([]);
    expect(codes.filter((code) => code === "RevisionHeld")).toHaveLength(2);
  },
);

test.each(
  ["emqx", "retention"].flatMap((folder) =>
    readdirSync(`infra/examples/${folder}`).map((file) => `${folder}/${file}`),
  ),
)("the example %s is a valid spec", (path) =>
  expect(specSchema.safeParse(example(path)).error).toBeUndefined(),
);

test("the EMQX operator's example never takes a claim without a hash for an old revision", async () => {
  const core = { "apps.emqx.io/instance": "broker", "apps.emqx.io/db-role": "core" };
  const hashed = (hash: string) => ({ ...core, "apps.emqx.io/pod-template-hash": hash });
  const site = blueGreen();
  site.rollOut("broker-core-b", { labels: hashed("b") });
  site.addClaim("data-broker-core-a-0", { labels: hashed("a") });
  site.addClaim("data-broker-core-0", { labels: core });
  const spec = { retention: { ...retention, selector: example("emqx/operator.yaml").retention.selector } };

  expect((await diagnose(site, spec)).names).toEqual(["data-broker-core-a-0"]);
});
