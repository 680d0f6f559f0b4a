import type { Redis } from "./view.ts";

/** A change of master, or of every sentinel's mind, that Reknit makes itself. */
export interface Takeover {
  kind: "takeover";
  cause: "form" | "promote" | "regroup" | "resume";
  target: Redis;
  /** Each is a reason to ask for approval first. */
  risks: string[];
  /** Pods that may have newer data cannot start until this one is a master. */
  provisional?: boolean;
}

export type State =
  | { kind: "unasked" }
  | { kind: "wrong-group"; sentinel: string; name: string }
  | { kind: "quorum-lost" }
  | { kind: "foreign-master" }
  | { kind: "failing-over" }
  | { kind: "shared-sentinels" }
  | { kind: "master-unknown"; evidence: string }
  | { kind: "two-masters"; masters: Redis[] }
  | { kind: "no-successor"; holders: Redis[] }
  | { kind: "waiting-to-form"; waitingFor: string }
  | { kind: "intent-overtaken" }
  | Takeover
  | { kind: "has-master"; master: Redis };
