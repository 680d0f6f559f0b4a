import type { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { stepSchema } from "../../../shared/inspect/timeline/step.ts";
import { clusterKeySchema } from "../../../shared/model/names.ts";
import { historyQuerySchema, timeSchema } from "../queries.ts";
import type { ApiEnv } from "../session.ts";
import { clusterRoute, json, pageOf, refusals, refusalsOfOne } from "./describe.ts";

export function addHistoryRoutes(app: OpenAPIHono<ApiEnv>): void {
  app.openapi(
    {
      method: "get",
      path: `${clusterRoute}/history`,
      operationId: "listHistory",
      summary: "What Reknit saw and did, and what people asked of it, newest first",
      description: "`limit` counts journal entries. A pass that acted has two.",
      request: { params: clusterKeySchema, query: historyQuerySchema.strict() },
      responses: { 200: json("A page of steps.", pageOf(stepSchema)), ...refusals },
    },
    async (c) => c.json(await c.var.service.history(c.req.valid("param"), c.req.valid("query")), 200),
  );

  app.openapi(
    {
      method: "get",
      path: `${clusterRoute}/passes/{pass}/recording`,
      operationId: "getRecording",
      summary: "A pass's snapshots, as a file that reknit replay opens",
      request: {
        params: clusterKeySchema.extend({ pass: z.string().regex(/^[\w-]{1,64}$/) }),
        query: z.strictObject({ time: timeSchema.describe("The time of one of the pass's steps.") }),
      },
      responses: {
        200: {
          description: "The recording, in JSON Lines.",
          content: { "text/plain": { schema: z.string() } },
        },
        ...refusalsOfOne,
      },
    },
    async (c) => {
      const { pass, ...key } = c.req.valid("param");
      return c.text(await c.var.service.recording(key, pass, c.req.valid("query").time), 200, {
        "Content-Disposition": `attachment; filename="${key.name}-${pass}.jsonl"`,
      });
    },
  );
}
