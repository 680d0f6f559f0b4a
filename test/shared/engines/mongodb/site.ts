import type { Dial } from "../../../../shared/engines/mongodb/client.ts";
import { mongodbEngine } from "../../../../shared/engines/mongodb/engine.ts";
import { sessionsOver } from "../../../../shared/engines/mongodb/session.ts";
import { claims, pods, secrets, services, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { changesOf, commandsOver } from "../../../models/mongodb/commands.ts";
import { electionSeconds, replicaSetModel } from "../../../models/mongodb/set.ts";
import { siteModel } from "../../../models/site.ts";

export const password = "hunter2-mongo";
export const arbiter = "db-arbiter-0";

const labels = { app: "db" };
export const hostOf = (pod: string, service = "db") => `${pod}.${service}.shop.svc.cluster.local:27017`;

export interface Layout {
  replicas?: number;
  hasArbiter?: boolean;
  /** Wraps the way to the servers. */
  through?: (dial: Dial) => Dial;
}

/** Blank servers with a key file, in the pods of the StatefulSet db, and a StatefulCluster that may heal them. */
export function blankSite({ replicas = 3, hasArbiter = false, through = (dial) => dial }: Layout = {}) {
  const db = replicaSetModel(() => site.now());
  const wire = commandsOver(db);
  const spec = {
    members: { selector: { matchLabels: labels }, credentials: { secret: "db" } },
    setName: "rs0",
  };
  const engine = mongodbEngine(sessionsOver(through(wire.dial)));
  const site: ReturnType<typeof siteModel> = siteModel({ mode: "heal", mongodb: spec }, { mongodb: engine });
  const { kubernetes } = site;
  const wanted = { replicas, service: "db" };
  const has = (resource: typeof pods | typeof claims, name: string) =>
    kubernetes.all<{ metadata: { name: string } }>(resource).some(({ metadata }) => metadata.name === name);

  /** Makes the pod as its StatefulSet would, with a new volume if its claim has gone. */
  function runPod(name: string) {
    db.start(name, wanted.service);
    const claimName = `data-${name}`;
    if (!has(claims, claimName)) {
      db.wipe(name);
      kubernetes.put(claims, { metadata: { name: claimName } });
    }
    kubernetes.setNode(name, { ready: true, taints: [] });
    kubernetes.put(pods, {
      metadata: { name, labels, ownerReferences: [{ kind: "StatefulSet", name: "db", uid: "db" }] },
      spec: {
        nodeName: name,
        subdomain: wanted.service,
        volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
      },
      status: {
        phase: "Running",
        podIP: db.at(name).ip,
        containerStatuses: [{ name: "mongod", state: { running: {} } }],
      },
    });
  }

  function deletePod(name: string) {
    db.kill(name);
    kubernetes.remove(pods, name);
  }

  function putStatefulSet(name: string, count: number) {
    const volumeClaimTemplates = [{ metadata: { name: "data" } }];
    const template = { metadata: { labels } };
    kubernetes.put(statefulSets, {
      metadata: { name },
      spec: { replicas: count, serviceName: wanted.service, template, volumeClaimTemplates },
    });
  }

  function putWorkloads() {
    putStatefulSet("db", wanted.replicas);
    if (hasArbiter) putStatefulSet("db-arbiter", 1);
    const headless = {
      clusterIP: "None",
      publishNotReadyAddresses: true,
      selector: labels,
      ports: [{ port: 27_017 }],
    };
    kubernetes.put(services, { metadata: { name: wanted.service }, spec: headless });
  }

  const wantedPods = () => [
    ...Array.from({ length: wanted.replicas }, (_, index) => `db-${index}`),
    ...(hasArbiter ? [arbiter] : []),
  ];

  /** The StatefulSets' controller. */
  function control() {
    for (const { metadata } of kubernetes.all(pods))
      if (!wantedPods().includes(metadata.name)) deletePod(metadata.name);
    for (const name of wantedPods()) if (!has(pods, name)) runPod(name);
  }

  /** Initiates a set of these pods, as a person or a script would. */
  function initiate(members = wantedPods(), hostFor = (pod: string) => hostOf(pod, db.at(pod).service)) {
    const first = db.at(members[0]!);
    const entries = members.map((pod, _id) => ({ _id, host: hostFor(pod), arbiterOnly: pod === arbiter }));
    changesOf(db, first)["replSetInitiate"]!({ replSetInitiate: { _id: "rs0", members: entries } });
    first.volume.password = password;
  }

  function elapse(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      site.advance(1000);
      db.tick();
    }
  }

  putWorkloads();
  control();
  kubernetes.put(secrets, { metadata: { name: "db" }, data: { password: btoa(password) } });

  const membership = () => site.status().concerns!.find(({ name }) => name === "membership")!;
  const pages = () =>
    (site.status().findings ?? []).filter(({ severity }) => severity === "critical").map(({ code }) => code);
  const primary = () => db.primaries()[0]?.name;
  return {
    ...site,
    db,
    wire,
    wanted,
    wantedPods,
    putWorkloads,
    control,
    runPod,
    deletePod,
    elapse,
    membership,
    pages,
    primary,
    /** Changes the world once a plan is journalled, and before its commands. */
    afterPlanning(change: () => unknown) {
      const append = site.journal.append.bind(site.journal);
      site.journal.append = (entry) => {
        change();
        return append(entry);
      };
    },
    scale(count: number) {
      wanted.replicas = count;
      putWorkloads();
      control();
    },
    /** Gives the StatefulSets another Service, and restarts these pods under it. */
    moveToService(service: string, restarted = wantedPods()) {
      wanted.service = service;
      putWorkloads();
      restarted.forEach(deletePod);
      control();
    },
    loseVolume(name: string) {
      deletePod(name);
      kubernetes.remove(claims, `data-${name}`);
      runPod(name);
    },
    initiate,
    /** Also waits for its primary, and has it take a write. */
    form(...how: Parameters<typeof initiate>) {
      initiate(...how);
      elapse(electionSeconds + 1);
      db.write();
    },
    /** A pass, a client's write and a second of MongoDB's own work, so many times. Gives every finding that paged. */
    async run(seconds: number, everySeconds = 1) {
      const paged = new Set<string>();
      for (let second = 0; second < seconds; second += everySeconds) {
        await site.pass();
        for (const code of pages()) paged.add(code);
        elapse(everySeconds);
        db.write();
      }
      return [...paged];
    },
    /** The primary's configuration. */
    listed: () => db.primaries()[0]?.volume.config!.members ?? [],
    message: (code: string) => site.status().findings?.find((finding) => finding.code === code)?.message,
    risks: () => membership().pendingPlan?.risks.join(" "),
    approve: () => site.edit({ approvedPlan: membership().pendingPlan!.id }),
    /** Asks the model whether every wanted pod is a voting member of one set, and has every majority write. */
    isWhole() {
      const [leader, another] = db.primaries();
      const { members = [] } = leader?.volume.config ?? {};
      const isAtWork = (name: string) => {
        const server = db.at(name) as ReturnType<typeof db.at> | undefined;
        const entry = server && db.entryIn(leader!.volume.config, server);
        return (
          entry?.votes === 1 &&
          !entry.newlyAdded &&
          db.reach(leader!, entry) &&
          /ARY|ARBITER/.test(db.stateOf(server!))
        );
      };
      return (
        !another &&
        members.length === wantedPods().length &&
        wantedPods().every(isAtWork) &&
        leader?.volume.password === password
      );
    },
  };
}

/** A set with db-0 as its primary, that has taken a write and that Reknit has seen whole. */
export async function healthySite(layout?: Layout) {
  const site = blankSite(layout);
  site.form();
  await site.pass();
  return site;
}

export type Site = ReturnType<typeof blankSite>;
