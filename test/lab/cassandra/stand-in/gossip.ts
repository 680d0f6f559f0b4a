import { randomBytes, randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type { NodeRecord } from "./tables.ts";

// Reknit never speaks gossip, so this is JSON over HTTP. What it keeps of the real thing: peers are
// found through seeds, a host id lives on the volume, and a peer that vanishes stays listed.

export const gossipPort = 7000;

export type Rumour = NodeRecord;

export interface Gossip {
  self: Rumour;
  peers(): Rumour[];
  /** Takes in another node's knowledge, and gives this one's. */
  exchange(heard: Rumour[]): Rumour[];
  /** One round. True if this node is a seed or has reached another, and so may serve. */
  round(): Promise<boolean>;
}

export function gossip(file: string, seedNames: string[], place: Pick<Rumour, "address" | "rack">): Gossip {
  const [before, ...saved] = existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Rumour[]) : [];
  const self: Rumour = {
    hostId: randomUUID(),
    tokens: [String(randomBytes(8).readBigInt64BE())],
    dataCenter: "datacenter1",
    release: "5.0.4",
    schemaVersion: "d03783d7-b468-3c1a-82f1-8e30b2edde8b",
    ...before,
    ...place,
    generation: (before?.generation ?? 0) + 1,
    heartbeat: 0,
  };
  const peers = new Map(saved.map((peer) => [peer.hostId, peer]));
  const known = (): Rumour[] => [self, ...peers.values()];

  function save(): void {
    writeFileSync(`${file}.new`, JSON.stringify(known()));
    renameSync(`${file}.new`, file);
  }

  function exchange(heard: Rumour[]): Rumour[] {
    const news = heard.filter(
      ({ hostId, generation }) => hostId !== self.hostId && generation > (peers.get(hostId)?.generation ?? 0),
    );
    for (const rumour of news) peers.set(rumour.hostId, rumour);
    for (const { hostId, generation, heartbeat } of heard) {
      const peer = peers.get(hostId);
      if (peer?.generation === generation) peer.heartbeat = Math.max(peer.heartbeat, heartbeat);
    }
    if (news.length > 0) save();
    return known();
  }

  async function tell(address: string): Promise<void> {
    const request = { method: "POST", body: JSON.stringify(known()), signal: AbortSignal.timeout(1500) };
    const response = await fetch(`http://${address}:${gossipPort}/gossip`, request);
    exchange((await response.json()) as Rumour[]);
  }

  async function round(): Promise<boolean> {
    self.heartbeat += 1;
    const found = await Promise.all(seedNames.map((name) => lookup(name, { all: true }).catch(() => [])));
    const seeds = found.flat().map(({ address }) => address);
    if (seeds.length === 0) return false;
    const others = new Set([...seeds, ...known().map(({ address }) => address)]);
    others.delete(self.address);
    const told = await Promise.allSettled([...others].map(tell));
    return seeds.includes(self.address) || told.some(({ status }) => status === "fulfilled");
  }

  save();
  return { self, peers: () => [...peers.values()], exchange, round };
}
