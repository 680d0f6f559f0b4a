import { expect, test } from "vitest";
import { engineNamed } from "../../../shared/engines/all.ts";
import { adviceFor } from "../../../shared/inspect/advice.ts";
import { catalogue } from "../../../shared/inspect/catalogue.ts";

const fault = (code: string, message = "") => ({ code, severity: "warning" as const, message });

test("a fault gets the advice of its own engine, or else the advice for any cluster", () => {
  for (const { engine, findings } of catalogue)
    for (const [code, { advice }] of Object.entries(findings))
      expect(adviceFor(fault(code), engineNamed(engine)), `${engine} ${code}`).toBe(advice);
  expect(adviceFor(fault("DataLost"), engineNamed("emqx"))).toContain("reknit acknowledge");
});

test("advice is left out if the message gives it, for a remark, and for a code from another release", () => {
  expect(
    adviceFor(fault("NoPods", "No pod matches. Check the selector and the labels of the pods.")),
  ).toBeUndefined();
  expect(adviceFor({ ...fault("Paused"), severity: "info" })).toBeUndefined();
  expect(adviceFor(fault("constructor"))).toBeUndefined();
});
