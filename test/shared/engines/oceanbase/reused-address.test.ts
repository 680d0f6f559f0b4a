import { expect, test } from "vitest";
import { formedCluster } from "./clusters.ts";

test("a server that stays blank at its old address asks for a person, once it has had time to recover", async () => {
  const ob = await formedCluster();
  const severity = () =>
    ob.status().findings?.find(({ code }) => code === "ServerBlankAtListedAddress")?.severity;
  ob.runPod("ob-3", { ip: "10.0.0.3", empty: true });

  await ob.runPassesFor(600, 60);
  expect(severity()).toBe("warning");
  await ob.runPassesFor(600, 60);
  expect(severity()).toBe("critical");
});
