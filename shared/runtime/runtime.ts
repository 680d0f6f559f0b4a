import type { Log } from "../base/log.ts";
import type { Engine } from "../engine-kit/engine.ts";
import type { RecordStore } from "../fleet/records.ts";
import type { Site, Sites } from "../fleet/sites/site.ts";
import type { FunctionName } from "../model/event.ts";
import type { Journal } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import type { Queue } from "../model/queue.ts";
import type { Loan } from "../reconcile/context.ts";
import type { FinishedPass, PassRequest } from "../reconcile/pass.ts";
import type { Lock } from "./lock.ts";

export interface DeadLetter {
  from: FunctionName;
  body: string;
  reason: string;
}

/** What AWS provides with SQS and DynamoDB, and `reknit run` in one process. */
export interface Backend {
  queue: Queue;
  deadLetter(letter: DeadLetter): Promise<void>;
  lock: Lock;
  journal: Journal;
  /** How far two of the queue's timestamps may disagree. */
  clockSkewMs: number;
}

/** Keeps connections to the databases between passes. */
export interface Lender {
  /** The caller holds the cluster's lock, and must end the loan. Undefined if none is kept for this cluster. */
  lend(request: Pick<PassRequest, "key" | "triggers">): Loan | undefined;
}

export interface Runtime extends Backend {
  sites: Sites;
  log: Log;
  /** Called while the lock is held, so one cluster's calls are in order. It must be quick; a failure is only logged. */
  afterPass?(pass: FinishedPass): void | Promise<void>;
  /** Called each time that a try finds the whole site down. */
  onSiteDown?(site: string, cause: string): Promise<void>;
  /** Where the functions tell each other that a site is down or slow. Without it, each site is always tried. */
  records?: RecordStore;
  /** Left out on AWS, where a function is frozen between events. */
  connections?: Lender;
  /** In place of the registry. */
  engines?: Record<string, Engine>;
}

/** One invocation's work on one cluster. */
export interface Task extends Runtime {
  key: ClusterKey;
  site: Site;
  /** When the function's timeout began to run, in epoch milliseconds. */
  invokedAt: number;
  /** The time by the queue's clock, which stamps the messages. */
  queueNow(): number;
}
