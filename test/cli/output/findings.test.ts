import { expect, test } from "vitest";
import { findingList } from "../../../cli/output/parts.ts";

test("a fault is followed by what to do about it", () => {
  const findings = [{ code: "NoRevisions", severity: "warning" as const, message: "There is none." }];

  expect(findingList({ colour: false }, { findings })).toEqual([
    "  warning   NoRevisions",
    "            There is none.",
    "            What to do: Check spec.retention.selector.",
  ]);
});
