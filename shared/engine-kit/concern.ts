import type { Duplex } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import type * as z from "zod";
import type { Kubernetes } from "../kubernetes/api.ts";
import type { Resource } from "../kubernetes/resources.ts";
import type { DeletedSet } from "../model/event.ts";
import type { Login } from "../model/login.ts";
import type { ClusterRef } from "../model/names.ts";
import type { Action, Plan } from "../model/plan.ts";
import type { CredentialsSpec, TlsSpec } from "../model/pod-group.ts";
import type { SwitchoverRequest } from "../model/switchover.ts";
import type { Actions, Findings } from "./catalogue.ts";
import type { Endpoint, Open } from "./reusable.ts";

/** All that a plan may know. It is plain JSON with no secret, so it can be stored and planned again. */
export interface Snapshot<Spec = unknown, Seen = unknown, Memory = unknown> {
  now: string;
  cluster: ClusterRef;
  spec: Spec;
  memory: Memory;
  seen: Seen;
  /** Left out unless some server refused the current password. */
  logins?: Login[];
  /** A person's request, which `chooseSwitchover` answers. */
  switchover?: SwitchoverRequest;
}

export interface Credentials {
  username?: string;
  password: string;
}

export interface Named {
  metadata: { name: string; uid: string };
}

/** What a concern can reach during one pass. */
export interface Context<Spec = unknown, Memory = unknown> extends Omit<
  Snapshot<Spec, unknown, Memory>,
  "now" | "seen" | "logins" | "switchover"
> {
  /** Reads only: a write is an action, so that it passes the guard and reaches the journal. */
  kubernetes: Pick<Kubernetes, "get" | "list">;
  /** Engines call the kit's `listRelevant`, which also works where this is left out. */
  listRelevant?<Item extends Named>(
    resource: Resource<Item>,
    learn: () => Promise<(item: Item) => boolean>,
  ): Promise<Item[]>;
  /** The StatefulSets that were kept when they were deleted, as the events behind this pass name them. */
  keptAndDeleted?: DeletedSet[];
  /** A socket to a pod of this namespace. It is destroyed when the pass ends. */
  connect(pod: string, port: number): Duplex;
  /** Drivers call the kit's `reuseOrOpen`. Undefined where no connection to that pod is kept. */
  borrow?<Client extends object>(endpoint: Endpoint, open: Open<Client>): Promise<Client> | undefined;
  /** Opens something once a pass, so that an action reuses the connection that observed. A failure is not kept. */
  keep<Kept>(key: string, open: () => Promise<Kept>): Promise<Kept>;
  /** The current ones, to hand on to a server. Rejects with SecretMissing. */
  credentials(spec: CredentialsSpec): Promise<Credentials>;
  /** Those that servers may still have from before the Secret changed. Rejects with SecretMissing. */
  previousPasswords(spec: CredentialsSpec): Promise<string[]>;
  /** Calls `open` with the current credentials. If it rejects with WrongPassword, it gets the previous password too. */
  logIn<Session>(
    server: { pod: string; port: number },
    spec: CredentialsSpec | undefined,
    open: (credentials?: Credentials) => Promise<Session>,
  ): Promise<Session>;
  /** Options for `overTls`. Rejects with SecretMissing. */
  tls(spec: TlsSpec): Promise<ConnectionOptions>;
  /** Marks a value derived from a secret, such as a part or an encoding of one, for `redact`. */
  conceal(secret: string): void;
  /** Hides this pass's secrets. Any text from a server goes through here before it enters a snapshot. */
  redact(text: string): string;
}

/** An independent part of a cluster's health. */
export interface Concern<Spec = unknown, Seen = unknown, Memory = unknown, Command extends Action = Action> {
  seen: z.ZodType<Seen>;
  /** Must accept `{}`, which is a cluster's memory at first. */
  memory: z.ZodType<Memory>;
  /** Every finding that its plans can hold, beside the common ones. */
  findings: Findings;
  /** Every verb that `run` takes. */
  actions?: Actions<Command>;
  /** The role in its plans' `members` that a switchover moves. Left out if it has none to move. */
  movableRole?: string;
  /** Does all of the reading. */
  observe(context: Context<Spec, Memory>): Promise<Seen>;
  /** Does all of the judging, with no I/O, clock or randomness. */
  plan(snapshot: Snapshot<Spec, Seen, Memory>): Plan<Memory>;
  /** Runs an action whose verb is the engine's own. It rejects with Stale if it reaches another process than the one seen. */
  run?(command: Command, context: Context<Spec, Memory>): Promise<void>;
  /** Called just before every action, for a precondition that a write cannot carry. Rejects with Stale. */
  confirm?(action: Action, context: Context<Spec, Memory>): Promise<void>;
}
