import type { Engine } from "../../shared/engine-kit/engine.ts";
import { claims, coreEvents, pods, type Resource, statefulSets } from "../../shared/kubernetes/resources.ts";
import { siteModel } from "./site.ts";

export const hour = 3_600_000;
export const GiB = 1024 ** 3;
export const labels = { app: "broker" };

/** How the API server records who created a claim. */
export const createdBy = (manager: string) => ({
  managedFields: [{ manager, fieldsV1: { "f:spec": { "f:accessModes": {} } } }],
});
const byController = createdBy("kube-controller-manager");

export interface RevisionOptions {
  replicas?: number;
  templates?: string[];
  labels?: Record<string, string>;
  whenDeleted?: "Delete" | "Retain";
}

/**
 * A site with a blue-green operator, the StatefulSet controller and the garbage collector, each driven
 * by hand. Every claim is 1 GiB. `retention` goes into a spec that heals, keeps 2 and deletes volumes after 1h.
 */
export function blueGreen(retention: object = {}, spec: object = {}, engines?: Record<string, Engine>) {
  const defaults = { selector: { matchLabels: labels }, revisionHistoryLimit: 2, deleteVolumes: true };
  const site = siteModel({ mode: "heal", retention: { ...defaults, ...retention }, ...spec }, engines);
  const { kubernetes } = site;
  const namesOf = (resource: Resource<{ metadata: { name: string } }>) =>
    kubernetes
      .all(resource)
      .map(({ metadata }) => metadata.name)
      .toSorted();
  const setNamed = (name: string) =>
    kubernetes.all(statefulSets).find(({ metadata }) => metadata.name === name);

  const deleteObject = kubernetes.delete.bind(kubernetes);
  kubernetes.delete = async (resource, ref, options) => {
    await deleteObject(resource, ref, options);
    for (const { metadata } of kubernetes.all(claims)) {
      if (!metadata.ownerReferences.some(({ uid }) => uid === options.uid)) continue;
      if (options.propagation === "Orphan")
        kubernetes.put(claims, { metadata: { name: metadata.name, ownerReferences: [] } });
      else kubernetes.remove(claims, metadata.name);
    }
  };

  /** Writes a StatefulSet, which has no effect until `sync`. */
  function declare(name: string, options: RevisionOptions = {}) {
    const { replicas = 2, templates = ["data"], whenDeleted, labels: own = labels } = options;
    kubernetes.put(statefulSets, {
      metadata: { name, labels: own },
      spec: {
        replicas,
        template: { metadata: { labels: own } },
        volumeClaimTemplates: templates.map((template) => ({ metadata: { name: template } })),
        persistentVolumeClaimRetentionPolicy: whenDeleted && { whenDeleted },
      },
      status: { observedGeneration: setNamed(name)?.status.observedGeneration ?? 0 },
    });
  }

  /** By default, as a person makes one with the revisions' label. */
  function addClaim(name: string, metadata: object = { labels, ...createdBy("kubectl-create") }) {
    if (!namesOf(claims).includes(name))
      kubernetes.put(claims, { metadata: { name, ...metadata }, status: { capacity: { storage: "1Gi" } } });
  }

  function addPod(name: string, mounts: string[], podLabels: Record<string, string> = {}) {
    kubernetes.put(pods, {
      metadata: { name, labels: podLabels },
      spec: {
        volumes: mounts.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
      },
      status: {
        phase: "Running",
        podIP: "10.0.0.1",
        containerStatuses: [{ name: "main", state: { running: {} } }],
      },
    });
  }

  function removePods(set: string) {
    for (const pod of namesOf(pods)) if (pod.replace(/-\d+$/, "") === set) kubernetes.remove(pods, pod);
  }

  /** Does the StatefulSet controller's work for one set. */
  function sync(name: string, ready = true) {
    const set = setNamed(name);
    if (!set) return;
    const {
      metadata,
      spec: { replicas, volumeClaimTemplates, persistentVolumeClaimRetentionPolicy },
    } = set;
    const owned = persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete";
    const ownerReferences = owned ? [{ kind: "StatefulSet", name, uid: metadata.uid }] : [];
    removePods(name);
    for (let ordinal = 0; ordinal < replicas; ordinal += 1) {
      const mounts = volumeClaimTemplates.map((template) => `${template.metadata.name}-${name}-${ordinal}`);
      for (const claim of mounts)
        addClaim(claim, { labels: metadata.labels, ownerReferences, ...byController });
      addPod(`${name}-${ordinal}`, mounts, metadata.labels);
    }
    if (replicas > 0) {
      const involvedObject = { kind: "StatefulSet", name, uid: metadata.uid };
      kubernetes.put(coreEvents, { metadata: { name: `${name}.${metadata.uid}` }, involvedObject });
    }
    const status = { observedGeneration: metadata.generation, replicas, readyReplicas: ready ? replicas : 0 };
    if (Object.entries(status).some(([field, value]) => set.status[field] !== value))
      kubernetes.put(statefulSets, { metadata: { name }, status });
  }

  function want(name: string, replicas: number) {
    if (setNamed(name)) kubernetes.put(statefulSets, { metadata: { name }, spec: { replicas } });
  }

  function scale(name: string, replicas: number) {
    want(name, replicas);
    sync(name);
  }

  /** Starts the revision, a new one or an old one again, and then empties every other. */
  function rollOut(name: string, options?: RevisionOptions) {
    site.advance(60_000);
    declare(name, options);
    sync(name);
    for (const { metadata } of kubernetes.all(statefulSets))
      if (metadata.name !== name && metadata.labels.app === labels.app) scale(metadata.name, 0);
  }

  async function passes(count: number, stepMs: number) {
    for (let done = 0; done < count; done += 1) {
      await site.pass();
      site.advance(stepMs);
    }
  }

  return {
    ...site,
    declare,
    sync,
    want,
    scale,
    rollOut,
    addClaim,
    /** A claim that a revision made, long ago. */
    addLeak: (name: string) => addClaim(name, { labels, ...byController }),
    addPod,
    removePods,
    setNamed,
    rollOutEach: (names: string, options?: RevisionOptions) =>
      names.split(" ").forEach((name) => rollOut(name, options)),
    annotate: (resource: Resource, name: string, annotations: Record<string, string | null>) =>
      kubernetes.put(resource, { metadata: { name, annotations } }),
    /** Long enough for a StatefulSet's grace period and then its claims'. */
    settle: () => passes(6, hour),
    sets: () => namesOf(statefulSets),
    claims: () => namesOf(claims),
    concern: (name: string) => site.status().concerns!.find((concern) => concern.name === name)!,
    messages: (code: string) =>
      site
        .status()
        .findings!.filter((finding) => finding.code === code)
        .map(({ message }) => message),
  };
}
export type BlueGreen = ReturnType<typeof blueGreen>;

/** The claims of revisions with two replicas and the one template `data`. */
export function claimsOf(revisions: string): string[] {
  return revisions.split(" ").flatMap((name) => [`data-${name}-0`, `data-${name}-1`]);
}
