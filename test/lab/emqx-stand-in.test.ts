import { expect, test } from "vitest";
import { answer } from "./emqx/stand-in/api.ts";

function ask(call: string, key = "ops:secret") {
  const [method, path = ""] = call.split(" ");
  const members = ["self", "up", "down"].map((host) => ({ node: `emqx@${host}`, running: host !== "down" }));
  const broker = {
    self: "emqx@self",
    apiKeys: "ops:secret\nboard:look:viewer",
    members: async () => members,
    forceLeave: async () => undefined,
  };
  return answer(broker, { method, path: `/api/v5${path}`, authorization: key && `Basic ${btoa(key)}` });
}

test.each([
  ["GET /nodes", "", 401, "AUTHORIZATION_HEADER_ERROR"],
  ["GET /nodes", "ops:wrong", 401, "BAD_API_KEY_OR_SECRET"],
  ["GET /nodes", "board:look", 200, '{"node":"emqx@down","node_status":"stopped","role":"core"}'],
  ["GET /nodes/emqx@up", undefined, 200, '"node_status":"running"'],
  ["GET /nodes/emqx@down", undefined, 404, "NOT_FOUND"],
  ["GET /cluster", undefined, 200, '"nodes":["emqx@self","emqx@up"]'],
  ["DELETE /cluster/emqx%40down/force_leave", "board:look", 403, "UNAUTHORIZED_ROLE"],
  ["DELETE /cluster/emqx%40down/force_leave", undefined, 204, ""],
  ["DELETE /cluster/emqx%40up/force_leave", undefined, 204, ""],
  ["DELETE /cluster/emqx%40self/force_leave", undefined, 400, "BAD_REQUEST"],
  ["DELETE /cluster/emqx%40other/force_leave", undefined, 400, "node_not_in_cluster"],
])("the stand-in answers %s with the key %j as EMQX does: %d", async (call, key, status, text) => {
  expect(await ask(call, key)).toEqual({ status, body: expect.stringContaining(text) });
});
