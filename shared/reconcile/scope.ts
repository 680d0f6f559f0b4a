import type { Log } from "../base/log.ts";
import type { ClusterSpec } from "../engines/stateful-cluster.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import type { Hold, Journal, Onset, Outcome, Trigger } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import type { ConcernName, Finding } from "../model/plan.ts";
import type { AuditResult } from "../model/risk.ts";
import type { ConcernStatus } from "../model/status.ts";
import type { SwitchoverRequest, SwitchoverStatus } from "../model/switchover.ts";
import type { Access } from "./context.ts";
import type { RecentLists } from "./namespace-lists.ts";
import type { StatusStore } from "./status-store.ts";

// What a pass gives each of its concerns, and what it gets back.

/** What the concerns of one pass share. */
export interface PassScope {
  id: string;
  key: ClusterKey;
  spec: ClusterSpec;
  triggers: Trigger[];
  /** A request for the membership concern to answer. */
  switchover?: SwitchoverRequest;
  /** When observing and acting must be over. */
  deadline: number;
  kubernetes: Kubernetes;
  access: Access;
  recentLists?: RecentLists;
  store: StatusStore;
  journal: Journal;
  log: Log;
  /** Rejects with Stale if the spec has changed, as by a pause. */
  confirmSpec(): Promise<void>;
  now(): number;
}

export interface ConcernReport {
  name: ConcernName;
  /** Left out if the pass learnt nothing that should replace the last status. */
  status?: ConcernStatus;
  findings: Finding[];
  /** As the plan has it. The status has only the clock of an outage. */
  writable?: boolean;
  audited?: AuditResult;
  onset?: Onset;
  holds: Hold[];
  outcomes: Outcome[];
  /** A repair succeeded that the breaker counts, so this cannot be true in pass after pass. */
  progressed?: boolean;
  switchover?: SwitchoverStatus;
  lookAgainMs?: number;
}
