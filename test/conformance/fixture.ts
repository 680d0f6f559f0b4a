import type { Engine } from "../../shared/engine-kit/engine.ts";
import { secrets } from "../../shared/kubernetes/resources.ts";
import type { siteModel } from "../models/site.ts";
import type { refusals } from "./quoting-servers.ts";

export type Site = Omit<ReturnType<typeof siteModel>, "pass">;

/** One cluster on an engine's model. It logs in with a Secret, and its mode is heal. */
export interface Cluster {
  site: Site;
  /** Time passes for the servers, and Reknit does nothing. By default, only the clock moves. */
  elapse?: (seconds: number) => unknown;
  /** Clients use the cluster, so that its offsets and counts move. */
  serve?: () => unknown;
  /** Every command so far that changed a server. */
  commands: () => unknown[];
  /** Asks the model, and not Reknit, whether the cluster is whole and has its data. */
  expectWhole(): void;
}

/** What the conformance suite needs to know of an engine. */
export interface Fixture<Own extends Cluster = Cluster> {
  /** A cluster that Reknit has seen whole. */
  healthy(): Promise<Own>;
  /** Faults that Reknit mends with nobody's help. */
  faults: Record<string, (cluster: Own) => unknown>;
  /** Faults that Reknit cannot mend and that might have passed by themselves, by the code that pages. */
  lastingFaults: Record<string, (cluster: Own) => unknown>;
  /** The engine's smallest spec, with this for each group of pods. */
  specFor(group: object): object;
  /** How its servers can refuse a request. */
  protocols: (keyof typeof refusals)[];
  /**
   * A site, and an engine whose every reply goes through `say`.
   * `heard` is text that only a successful reply can have put in the snapshot.
   */
  withReplies(say: <Reply>(reply: Reply) => Reply): Promise<{ site: Site; engine: Engine; heard: string }>;
}

/** Every password in the suite begins with this, so that one search finds any of them. */
export const password = "hunter2";

/** Stores the password, and gives the credentials that name it. */
export function storePassword({ kubernetes }: Pick<Site, "kubernetes">) {
  kubernetes.put(secrets, { metadata: { name: "login" }, data: { password: btoa(password) } });
  return { secret: "login" };
}
