import { oceanbaseEngine } from "../../../shared/engines/oceanbase/engine.ts";
import type { Clients } from "../../../shared/engines/oceanbase/observe.ts";
import { statefulSets } from "../../../shared/kubernetes/resources.ts";
import { oceanbaseModel } from "../../models/oceanbase.ts";
import type { Stage, World } from "../stage.ts";
import { ambushed, lineOf } from "../wire.ts";

const names = ["ob-1", "ob-2", "ob-3"];
type Site = ReturnType<typeof oceanbaseModel>;

export function oceanbaseWorld(stage: Stage): World {
  const ob = oceanbaseModel();
  const startsWhole = stage.dice.chance(0.6);
  // No fault strikes this bootstrap, so the passes that would wait for it show nothing.
  if (startsWhole) ob.delays.bootstrap = 2000;
  ob.kubernetes.put(statefulSets, {
    metadata: { name: "ob" },
    spec: { replicas: 3, ordinals: { start: 1 }, template: { metadata: { labels: { app: "ob" } } } },
  });
  for (const name of names) ob.runPod(name);
  /** The process that is running a bootstrap. */
  let bootstrapping: ReturnType<Site["server"]> | undefined;
  let formed = false;

  function judge(pod: string, sql: string, [address]: unknown[] = []) {
    if (sql.includes("BOOTSTRAP")) {
      const claimed = names.filter((name) => ob.disks.has(name));
      // With the status gone, only the servers know that they hold data, and they refuse before any change.
      if (stage.wipedAt > -Infinity && claimed.length > 0) return;
      if (formed && startsWhole) stage.foul("one master", "a formed cluster is bootstrapped again");
      if (names.some((name) => ob.server(name) === bootstrapping && bootstrapping && claimed.includes(name)))
        stage.foul("one master", "a second bootstrap is sent while the first one runs");
      if (claimed.length === 0) bootstrapping = ob.server(pod);
    }
    if (!sql.includes("DELETE SERVER")) return;
    const [ip] = String(address).split(":");
    const owner = names.find((name) => ob.disks.get(name)?.ip === ip && ob.server(name)?.world.ip === ip);
    if (owner) stage.foul("nothing in use is deleted", `the server of ${owner} is deleted while it runs`);
  }

  const reach: Clients = {
    http: (context, pod, call) =>
      lineOf(context)[call.method === "POST" ? "command" : "read"](`${pod} ${call.path}`, () =>
        ob.reach.http(context, pod, call),
      ),
    async dialSql(context, target) {
      const { pod } = target;
      const line = lineOf(context);
      const client = await ob.reach.dialSql(context, target);
      const reached = ob.server(pod);
      return {
        close() {},
        query: (sql, values) => line.read(`${pod} ${sql.slice(0, 6)}`, () => client.query(sql, values)),
        start: (sql, values, waitMs) =>
          line.command(`${pod} ${sql.slice(0, 26)} ${values.join(" ")}`, () => {
            if (ob.server(pod) === reached) judge(pod, sql, values);
            return client.start(sql, values, waitMs);
          }),
      };
    },
  };

  function isMember(name: string) {
    const server = ob.server(name);
    const disk = ob.disks.get(name);
    return server?.observer.listens() && disk?.formed && disk.ip === server.world.ip;
  }

  function serves(name: string) {
    if (!isMember(name)) return false;
    const server = ob.server(name);
    const disk = ob.disks.get(name)!;
    const rows = disk.rows.filter(({ goneAt = Infinity }) => goneAt > ob.now());
    const ready = server.cable("GET", "/api/ob/readiness", undefined).code === 200;
    return ready && rows.length === names.length && rows.every(({ ip }) => server.observer.isActive(ip));
  }

  return {
    site: ob,
    engines: { oceanbase: ambushed(oceanbaseEngine(reach), stage) },
    startsWhole,
    faults: faultsOf(ob, stage),
    tick() {
      void ob.elapse(0);
      if (names.some((name) => ob.disks.get(name)?.formed)) [formed, bootstrapping] = [true, undefined];
    },
    harmOf: ({ verb }) => verb === "delete" && "nothing of OceanBase's is Reknit's to delete",
    /** One write stands for all, since every member's volume has a copy of each. */
    writes: {
      surviving: () => (names.some((name) => ob.disks.get(name)?.formed) ? ["the first"] : []),
      served: () => (names.some(isMember) ? ["the first"] : []),
    },
    takesWrites: () => names.filter(isMember).length * 2 > names.length,
    isWhole: () => names.every(serves),
  };
}

function faultsOf(ob: Site, stage: Stage): World["faults"] {
  const { dice } = stage;
  const on = (fault: (name: string) => unknown) => () => {
    const name = stage.victim(names.filter((each) => ob.server(each)));
    if (name) fault(name);
    return name;
  };

  function recreate(name: string, empty: boolean, keepsIp: boolean) {
    const ip = keepsIp ? ob.server(name).world.ip : undefined;
    ob.removePod(name);
    if (empty) ob.disks.delete(name);
    if (empty && keepsIp) stage.count("IP reused");
    stage.later(40_000, `${name} starts`, () => ob.runPod(name, { ip }));
  }

  return {
    "observer restarted": on(ob.restartContainer),
    "observer evicted, and keeps its address": on((name) => recreate(name, false, true)),
    "observer lost with its volume": on((name) => recreate(name, true, dice.chance(0.15))),
    "observer moved to a new address": () => dice.chance(0.2) && on((name) => recreate(name, false, false))(),
    "every observer lost with its volume": () =>
      dice.chance(0.2) &&
      on(() => names.filter((name) => ob.server(name)).forEach((name) => recreate(name, true, false)))(),
    "observer partitioned": on((name) => {
      const { observer } = ob.server(name);
      observer.hold(true);
      stage.later(60_000, `${name} can be reached`, () => observer.hold(false));
    }),
    "node not Ready"() {
      ob.setNodeReady(false);
      stage.later(60_000, "the node is Ready", () => ob.setNodeReady(true));
      return "node";
    },
  };
}
