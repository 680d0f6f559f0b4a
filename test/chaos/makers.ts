import { mongodbImage, redisImage } from "../lab/images/catalog.ts";
import type { Image } from "../lab/images/image.ts";
import { memberImage } from "../lab/mysql/image.ts";
import type { Sandbox } from "../lab/sandbox/sandbox.ts";
import type { Engine } from "./engines.ts";
import type { Evidence } from "./evidence.ts";
import { mongodbSubject } from "./mongodb/subject.ts";
import { mysqlSubject } from "./mysql/subject.ts";
import { clusterSubject } from "./redis-cluster/subject.ts";
import { chartLayout } from "./redis/chart.ts";
import { defaultTimings, shortTimings } from "./redis/layouts.ts";
import { redisSubject } from "./redis/subject.ts";
import type { Subject } from "./subject.ts";

export interface RedisOptions {
  defaultTimings?: boolean;
  restartAsMaster?: boolean;
}

export interface Setting extends RedisOptions {
  lab: Sandbox;
  name: string;
  /** False for a twin, which has no StatefulCluster. */
  managed: boolean;
  /** Spreads the workloads over the cluster's own nodes, if it has any. */
  place: (workloads: object[]) => object[];
  evidence: Evidence;
}

export const timingsOf = (options: RedisOptions) => (options.defaultTimings ? defaultTimings : shortTimings);

/** How each engine's cluster is made. */
export const makers: Record<Engine, { image: Image; subject: (setting: Setting) => Subject }> = {
  redis: {
    image: redisImage,
    subject(setting) {
      const layout = chartLayout(timingsOf(setting), setting.restartAsMaster ?? false);
      const placed = { ...layout, workloads: (image: string) => setting.place(layout.workloads(image)) };
      return redisSubject(setting.lab, { ...setting, layout: placed });
    },
  },
  "redis-cluster": { image: redisImage, subject: clusterSubject },
  mysql: { image: memberImage, subject: ({ lab, name, place }) => mysqlSubject(lab, name, place) },
  mongodb: { image: mongodbImage, subject: ({ lab, name, place }) => mongodbSubject(lab, name, place) },
};
