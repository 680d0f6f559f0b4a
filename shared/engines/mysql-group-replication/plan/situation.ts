import { soonest } from "../../../base/duration.ts";
import { type Finding, mayPass, type Repair } from "../../../model/plan.ts";
import type { Command, Witness } from "../commands.ts";
import { isInGroup } from "../server.ts";
import type { Fork, MysqlSnapshot } from "../snapshot.ts";
import type { Member, Roster } from "./roster.ts";

/** A snapshot with its members sorted out, and its memory brought up to date. */
export type Situation = MysqlSnapshot & Roster;

/** A part of a plan. */
export interface Step {
  findings?: Finding[];
  repairs?: Repair[];
  lookAgainMs?: number;
}

export const soon = 1000;

export function merge(...steps: Step[]): Required<Omit<Step, "lookAgainMs">> & Step {
  return {
    findings: steps.flatMap(({ findings = [] }) => findings),
    repairs: steps.flatMap(({ repairs = [] }) => repairs),
    lookAgainMs: soonest(steps.map(({ lookAgainMs }) => lookAgainMs)),
  };
}

export function warning(code: string, message: string, about?: Member): Finding {
  return { code, severity: "warning", message, target: about?.target };
}

/** For a fault that may pass with no person's help, as when a pod comes back or an operator acts. */
export function criticalIfItLasts(code: string, message: string, about?: Pick<Member, "target">): Finding {
  return { ...mayPass(code, message), target: about?.target };
}

export function critical(code: string, message: string, about?: Member): Finding {
  return { code, severity: "critical", message, target: about?.target };
}

/** The fields that every command has. */
export function on(member: Member, reason: string): Pick<Command, "target" | "reason" | "expects"> {
  const { target, process, state, holds, hasTables } = member;
  const blank = !isInGroup(member) && holds.size === 0 && !hasTables;
  return { target, reason, expects: { process, state, ...(blank && { blank }) } };
}

export function stop(member: Member, reason: string): Command {
  return { verb: "stop", ...on(member, reason) };
}

export function witness({ pod, process, state }: Member, covered: boolean): Witness {
  return { pod, process, state, covered };
}

export function addressesOf(members: Member[]): string[] {
  return members.flatMap(({ settings }) => settings?.localAddress ?? []);
}

export function forkOf({ memory }: Pick<Situation, "memory">, { pod }: { pod: string }): Fork | undefined {
  return memory.forks?.find((fork) => fork.pod === pod);
}

/** A person has named a diverged member to keep, so the group's own data is about to be given up. */
export function isChangingSides(situation: Situation): boolean {
  return situation.members.some(
    (member) => member.pod === situation.spec.keepDataOf && forkOf(situation, member),
  );
}

/** A sentence to append, with the server's own account of why it failed. */
export function quoteLog({ loggedErrors }: Member): string {
  return loggedErrors.length > 0 ? ` Its error log last said: "${loggedErrors.join('", "')}".` : "";
}

/** A set can run to many kilobytes. */
export function abridge(gtids: string): string {
  return gtids.length > 300 ? `${gtids.slice(0, 300)}…` : gtids;
}
