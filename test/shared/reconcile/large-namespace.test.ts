import { expect, test } from "vitest";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { disruptionBudgets } from "../../../shared/engine-kit/audit/budgets.ts";
import { deployments, services, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { blueGreen } from "../../models/blue-green.ts";
import { addNeighbours } from "../../models/neighbours.ts";
import type { RedisSite } from "../../models/redis-site.ts";
import { act, formed, state } from "../engines/redis-sentinel/cluster.ts";

async function crowded() {
  const site = await formed();
  const neighboursRead = addNeighbours(site.kubernetes);
  await site.pass();
  neighboursRead.clear();
  return { site, neighboursRead };
}

/** It has no pod, and none of its own labels, so only its template ties it to the cluster. */
function addSet({ kubernetes }: RedisSite) {
  const template = { metadata: { labels: { component: "redis" } } };
  kubernetes.put(statefulSets, { metadata: { name: "more" }, spec: { replicas: 1, template } });
}

const said = (site: RedisSite) => JSON.stringify(site.status().findings);
const about = (reason: string, object?: { kind: string; name: string }) => ({
  triggers: [{ id: "1", type: "dev.reknit.cluster.changed", reason, object }],
});

test("a read by name is fresh", async () => {
  const { site } = await crowded();
  site.kubernetes.put(statefulSets, { metadata: { name: "redis" }, spec: { replicas: 4 } });

  await site.pass();

  expect(said(site)).toContain("3 of 4");
});

test.each<[string, (site: RedisSite) => Promise<unknown>]>([
  [
    "at once, if its event names it",
    (site) => site.pass(about("Added", { kind: "StatefulSet", name: "more" })),
  ],
  ["at once, if a person asks for a pass", (site) => site.pass(about("Requested"))],
  ["after a minute, if its event is lost", (site) => (site.advance(60_000), site.pass())],
])("a new StatefulSet with no pod is seen %s", async (_when, pass) => {
  const { site } = await crowded();
  addSet(site);

  await pass(site);

  expect(said(site)).toContain("3 of 4");
});

test.each([
  ["shows it", false],
  ["fails once", true],
])(
  "a repair is planned with an object that is newer than the names, when the whole list %s",
  async (_how, fails) => {
    const { site } = await crowded();
    addSet(site);
    site.start("sentinel-a");
    site.entries.length = 0;
    let lists = 0;
    site.kubernetes.before = ({ kind }) => {
      if (fails && kind === "StatefulSet" && (lists += 1) === 2) throw new KubernetesError(500, "try again");
    };

    expect(await act(site)).toEqual(["monitor sentinel-a"]);
    expect(JSON.stringify(site.entries[0])).toContain('"name":"more"');
  },
);

test("a repair does not wait for a list that it can do without", async () => {
  const { site } = await crowded();
  site.start("sentinel-a");
  site.kubernetes.before = ({ kind }) => {
    if (kind === services.kind) throw new KubernetesError(403, "forbidden");
  };

  expect(await act(site)).toEqual(["monitor sentinel-a"]);
});

test("a fault that stands, and that Reknit may not mend, reads no neighbour once it is reported", async () => {
  const { site, neighboursRead } = await crowded();
  site.edit({ mode: "observe" });
  site.start("sentinel-a");
  await site.pass();
  expect(neighboursRead).toContain(deployments.kind);
  neighboursRead.clear();

  await site.pass();

  expect([state(site) === "Healthy", [...neighboursRead]]).toEqual([false, []]);
});

test("a tidy cluster's retention reads no neighbour", async () => {
  const site = blueGreen();
  site.rollOutEach("a b");
  const neighboursRead = addNeighbours(site.kubernetes);
  await site.pass();
  neighboursRead.clear();

  await site.pass();

  expect([...neighboursRead]).toEqual([]);
});

test.each([
  ["never", false],
  ["before the pass", true],
  ["between the plan and the delete", true],
])("a new pod mounts an expired claim %s, so retention keeps it: %s", async (when, isKept) => {
  const site = blueGreen({ gracePeriod: "0s" });
  site.rollOutEach("a b");
  site.kubernetes.remove(statefulSets, "a");
  addNeighbours(site.kubernetes);
  const mount = async () => site.addPod("export", ["data-a-0"]);
  if (when === "between the plan and the delete") site.journal.append = mount;
  else {
    // This pass learns the names, and deletes nothing.
    site.edit({ paused: true });
    await site.pass();
    site.edit({ paused: false });
  }
  if (when === "before the pass") await mount();

  await site.pass();

  expect(site.claims().includes("data-a-0")).toBe(isKept);
});

test("a risk is raised only from whole lists", async () => {
  const { site } = await crowded();
  const put = (name: string, component: string) =>
    site.kubernetes.put(disruptionBudgets, {
      metadata: { name },
      spec: { maxUnavailable: 1, selector: { matchLabels: { component } } },
    });
  for (let other = 0; other < 20; other += 1) put(`other-${other}`, "other");
  for (const component of ["redis", "sentinel"]) put(component, component);
  await site.pass(about("Requested"));
  site.kubernetes.remove(disruptionBudgets, "redis");
  put("renamed", "redis");

  await site.pass(about("Ready", { kind: "Pod", name: "redis-0" }));

  expect(JSON.stringify(site.status().risks)).not.toContain("NoDisruptionBudget");
});
