import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "mysql2/promise";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { connectAsRoot } from "./ask.ts";
import { memberPods } from "./manifests.ts";

const pauseMs = { betweenWrites: 100, beforeReconnecting: 1000 };

export const createOrders =
  "CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY, pod VARCHAR(16))";

const isPrimary = `SELECT 1 FROM performance_schema.replication_group_members
  WHERE MEMBER_ID = @@server_uuid AND MEMBER_STATE = 'ONLINE' AND MEMBER_ROLE = 'PRIMARY'`;

export interface Writer {
  /** The id of every order whose commit was acknowledged. */
  acknowledged: number[];
  /** Starts no write until `work` is over. */
  whilePaused<Result>(work: () => Promise<Result>): Promise<Result>;
  stop(): void;
}

/** A client that, like a router, inserts orders through every member that is an online primary. */
export function startWriter(lab: Sandbox, onAcknowledged?: () => void): Writer {
  const acknowledged: number[] = [];
  const connections = new Map<string, Connection>();
  const state = { lastId: 0, paused: false, stopped: false };

  async function writeThrough(pod: string): Promise<void> {
    const connection = await connectAsRoot(lab, pod);
    connections.set(pod, connection);
    while (!state.stopped) {
      const [rows] = await connection.query(isPrimary);
      if (Array.isArray(rows) && rows.length > 0) break;
      await sleep(pauseMs.beforeReconnecting);
    }
    while (!state.stopped) {
      await sleep(pauseMs.betweenWrites);
      if (state.paused) continue;
      const id = ++state.lastId;
      await connection.query("INSERT INTO shop.orders VALUES (?, ?)", [id, pod]);
      acknowledged.push(id);
      onAcknowledged?.();
    }
  }

  async function keepWriting(pod: string): Promise<void> {
    while (!state.stopped) {
      await writeThrough(pod).catch(() => sleep(pauseMs.beforeReconnecting));
      connections.get(pod)?.destroy();
    }
  }

  for (const pod of memberPods) void keepWriting(pod);
  return {
    acknowledged,
    whilePaused(work) {
      state.paused = true;
      return work().finally(() => (state.paused = false));
    },
    stop() {
      state.stopped = true;
      for (const connection of connections.values()) connection.destroy();
    },
  };
}
