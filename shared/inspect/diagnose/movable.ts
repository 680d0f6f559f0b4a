import { elapsed, minutes } from "../../base/duration.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import type { SwitchoverStatus } from "../../model/switchover.ts";
import type { LastReport } from "./last-report.ts";

const shownForMs = minutes(60);

export interface Movable {
  role: string;
  /** Left out unless exactly one member has the role. */
  leader?: string;
  /** Several members have the role, each with followers of its own. The person must then name the candidate. */
  isSharded: boolean;
  /** The members that might take over. The engine decides whether they are fit. */
  candidates: string[];
}

/** What a switchover would move, by the last report. Undefined if the engine has nothing to move. */
export function movableIn(
  { members }: Pick<LastReport, "members">,
  engine: Engine | undefined,
): Movable | undefined {
  const { membership, roles } = engine ?? {};
  const role = membership?.movableRole;
  if (role === undefined) return undefined;
  const [leader, another] = members.filter((member) => member.role === role);
  const others = members.filter((member) => ![role, ...(roles?.monitors ?? [])].includes(member.role));
  const isSharded = another !== undefined && new Set(others.flatMap(({ follows }) => follows ?? [])).size > 1;
  return {
    role,
    isSharded,
    leader: another ? undefined : leader?.name,
    candidates: others.map(({ name }) => name),
  };
}

export function recentSwitchover(
  { switchover }: Pick<LastReport, "switchover">,
  now: string,
): SwitchoverStatus | undefined {
  return switchover && elapsed(switchover.at, now) < shownForMs ? switchover : undefined;
}
