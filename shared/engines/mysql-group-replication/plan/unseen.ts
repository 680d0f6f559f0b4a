import { nodesVouch } from "../../../engine-kit/group.ts";
import { formatGtids, isSubset } from "../gtid-set.ts";
import type { Fork, Peer } from "../snapshot.ts";
import { copyOf } from "./forks.ts";
import { type Member, memberAt } from "./roster.ts";
import type { Situation } from "./situation.ts";

export interface Unseen {
  pod: string;
  why: string;
}

/** Every server that may be running a group, or hold its last writes, out of Reknit's sight. */
export function unseenAmong(peers: Peer[], { members, absent, seen }: Situation): Unseen[] {
  const replaced = peers.flatMap((peer) => {
    const member = memberAt(peer, members);
    if (!member || member.uuid === peer.uuid || nodesVouch(seen.nodes)) return [];
    return [
      { pod: member.pod, why: "its earlier server may still run, since not every node is known to be Ready" },
    ];
  });
  const unmatched = peers.filter((peer) => !memberAt(peer, members));
  const strangers = unmatched.length > absent.length ? unmatched : [];
  const why = "it was in the group, and no pod answers for it";
  return [...absent, ...replaced, ...strangers.map(({ endpoint }) => ({ pod: endpoint, why }))];
}

export function describeUnseen(unseen: Unseen[]): string {
  return unseen.map(({ pod, why }) => `${pod} (${why})`).join(", ");
}

/** Whoever may hold more than the member that the group goes on from. */
export function leftBehindBy(lead: Member, others: Member[], { absent }: Situation): Fork[] {
  const ahead = others.filter(({ holds }) => !isSubset(holds, lead.holds));
  const agreed = formatGtids(lead.holds);
  return [...ahead, ...absent].map((pod) => ({ ...copyOf(pod), cause: "left-behind", agreed }));
}

/** The members that hold every transaction that any of them holds. */
export function supersets(members: Member[]): Member[] {
  return members.filter((member) => members.every(({ holds }) => isSubset(holds, member.holds)));
}

/** Two healers can each start a group. */
export function shellRisk({ members }: Situation, instead: string): string | undefined {
  if (!members.some(({ shellManaged }) => shellManaged)) return undefined;
  return `This is an InnoDB Cluster: if its operator acts too, there will be two groups. Prefer MySQL Shell's ${instead}.`;
}
