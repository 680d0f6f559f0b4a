import * as z from "zod";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { ask, askColumn, viewFrom } from "./ask.ts";
import { memberPods } from "./manifests.ts";
import type { Writer } from "./writer.ts";

const healingDeadlineMs = 300_000;

/** Waits until every server says that all three are online, and gives that view. */
export async function untilOneGroup(lab: Sandbox): Promise<string[]> {
  const [view = []] = await lab.untilValue(
    "all members are online in one group",
    () => Promise.all(memberPods.map((pod) => viewFrom(lab, pod))),
    (views) =>
      views.every((own) => own.filter((line) => line.includes(" ONLINE ")).length === memberPods.length) &&
      new Set(views.map(String)).size === 1,
    healingDeadlineMs,
  );
  return view;
}

export interface Copy {
  checksum: string;
  /** Acknowledged writes that it lacks. */
  lost: number[];
}

/** Waits for writes to flow, and then reads each member's copy once all have applied the same transactions. */
export async function compareCopies(lab: Sandbox, writer: Writer): Promise<Copy[]> {
  const before = writer.acknowledged.length;
  await lab.until("the group takes writes", () => writer.acknowledged.length >= before + 3);
  const positions = async (): Promise<string[]> =>
    (await Promise.all(memberPods.map((pod) => askColumn(lab, pod, "SELECT @@global.gtid_executed")))).flat();

  return writer.whilePaused(() =>
    lab.until("all members have applied the same transactions", async () => {
      const acknowledged = [...writer.acknowledged];
      const first = await positions();
      const copies = await Promise.all(memberPods.map((pod) => readCopy(lab, pod, acknowledged)));
      return new Set([...first, ...(await positions())]).size === 1 && copies;
    }),
  );
}

const copyRows = z.tuple([
  z.tuple([z.object({ Checksum: z.number() })]),
  z.array(z.object({ id: z.number() })),
]);

async function readCopy(lab: Sandbox, pod: string, acknowledged: number[]): Promise<Copy> {
  const [[{ Checksum }], rows] = copyRows.parse(
    await ask(lab, pod, "CHECKSUM TABLE shop.orders; SELECT id FROM shop.orders"),
  );
  const held = new Set(rows.map(({ id }) => id));
  return { checksum: String(Checksum), lost: acknowledged.filter((id) => !held.has(id)) };
}
