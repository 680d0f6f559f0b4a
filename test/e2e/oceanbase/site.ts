import { expect } from "vitest";
import { claims, statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { nodeImage } from "../../lab/images/catalog.ts";
import {
  claimName,
  podName,
  serverClaim,
  serverPod,
  serverPods,
  standInProgram,
  statefulCluster,
  zones,
} from "../../lab/oceanbase/manifests.ts";
import { ledgerSchema } from "../../lab/oceanbase/stand-in/statements.ts";
import type { Sandbox } from "../harness/sandbox.ts";

export type Site = Awaited<ReturnType<typeof incidentSite>>;

/** The incident's three pods. The third has no claim yet, so it cannot be scheduled. */
export async function incidentSite(lab: Sandbox, mode: "observe" | "heal") {
  const { namespace } = lab;
  const image = await lab.image(nodeImage);
  const podsOf = (wanted: string[]) => wanted.map((zone) => serverPod(zone, image));
  await lab.apply([
    await standInProgram(),
    serverClaim("zone1"),
    serverClaim("zone2"),
    ...podsOf(zones),
    statefulCluster(mode),
  ]);

  const ports = new Map<string, number>();
  async function control(zone: string, path: string) {
    if (!ports.has(zone)) ports.set(zone, await lab.forward(podName(zone), 2882));
    const reply = await fetch(`http://127.0.0.1:${ports.get(zone)}${path}`, {
      headers: { connection: "close" },
    });
    return reply.json();
  }
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace, name: "ob-test" }))!.status;
  const listClaims = () => lab.kubernetes.list(claims, { namespace });

  return {
    lab,
    control,
    status,
    podsOf,
    /** What the running stand-ins were sent, oldest first. */
    async received(word: string) {
      const ledgers = await Promise.all(
        zones.map(async (zone) => ledgerSchema.parse(await control(zone, "/ledger"))),
      );
      return ledgers
        .flat()
        .filter(({ statement }) => statement.includes(word))
        .toSorted((a, b) => a.at - b.at);
    },
    addresses: async () => (await lab.pods(serverPods)).map(({ ip }) => `${ip}:2882`),
    uids: async () => [
      ...(await lab.pods()).map(({ uid }) => uid),
      ...(await listClaims()).map(({ metadata }) => metadata.uid),
    ],
    deleteClaim: (zone: string) =>
      lab.core.deleteNamespacedPersistentVolumeClaim({ namespace, name: claimName(zone) }),
    /** As the operator did: deletes the pods, waits for terminating claims to go, and makes both again. */
    async recreate(wanted: string[]) {
      await Promise.all(wanted.map((zone) => lab.deletePod(podName(zone))));
      await lab.until("the old pods and claims are gone", async () => {
        const [pods, left] = await Promise.all([lab.pods(), listClaims()]);
        return (
          pods.length === zones.length - wanted.length &&
          left.every(({ metadata }) => !metadata.deletionTimestamp)
        );
      });
      await lab.apply([...wanted.map(serverClaim), ...podsOf(wanted)]);
    },
  };
}

/** Waits until the status, as JSON, matches every pattern. `tick` runs before each look. */
export function untilStatus(site: Site, patterns: (string | RegExp)[], tick?: () => Promise<void>) {
  const read = async () => {
    await tick?.();
    return JSON.stringify(await site.status());
  };
  return site.lab.untilValue(
    `the status shows ${patterns.join(" and ")}`,
    read,
    (text) => patterns.every((pattern) => text.match(pattern)),
    240_000,
  );
}

export const healthy = '"state":"Healthy","summary":"3 of 3 listed servers are serving."';

/** Takes a healing Reknit through the faults of the operator's log, one after the other, to a formed cluster. */
export async function formThroughFaults(site: Site, tick?: () => Promise<void>) {
  const { lab } = site;
  const shows = (...patterns: (string | RegExp)[]) => untilStatus(site, patterns, tick);

  await shows(/zone3-0 is Pending \([^)]*not found.*has no IP yet/);
  await lab.until("the second stand-in is up", async () => (await site.control("zone2", "/hold")) === null);
  await lab.apply(serverClaim("zone3"));
  await shows("zone2-0 refuses SQL connections", "zone1, blank", "zone3, blank");

  await site.deleteClaim("zone1");
  // A pass that has read the claims already would find every server blank, and nothing in its way.
  await shows("ClaimTerminating");
  await site.control("zone2", "/release");
  await shows("ClaimTerminating", "zone1, blank", "zone2, blank", "zone3, blank");
  expect(await site.received("ALTER")).toEqual([]);

  const oldAddresses = await site.addresses();
  await site.recreate(zones);
  const uids = await site.uids();
  await shows(healthy);
  await lab.readyPods(serverPods, 3);

  const addresses = await site.addresses();
  const listed = zones.map((zone, index) => `ZONE '${zone}' SERVER '${addresses[index]}'`).join(", ");
  expect(addresses).not.toEqual(oldAddresses);
  expect(await site.received("ALTER")).toEqual([
    { statement: `ALTER SYSTEM BOOTSTRAP ${listed}`, at: expect.any(Number) },
  ]);
  expect(await site.uids()).toEqual(uids);
}
