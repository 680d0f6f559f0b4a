import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findingsPage, pagePath } from "./page.ts";

test("the page of findings is current", () => {
  expect(readFileSync(pagePath, "utf8"), "Run npm run findings").toBe(findingsPage());
});
