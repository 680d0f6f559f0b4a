import type { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { compress } from "hono/compress";
import * as z from "zod";
import { clusterQuerySchema } from "../queries.ts";
import type { ApiEnv } from "../session.ts";
import { refusals } from "./describe.ts";

const prometheusContentType = "text/plain; version=0.0.4; charset=utf-8";
const compressed: MiddlewareHandler<ApiEnv> = compress();

export function addMetricsRoute(app: OpenAPIHono<ApiEnv>): void {
  const content = { "text/plain": { schema: z.string() } };
  app.openapi(
    {
      method: "get",
      path: "/v1/metrics",
      operationId: "getMetrics",
      summary: "Each cluster's metrics, for Prometheus",
      // Lambda answers with at most 6 MB, and Prometheus asks for gzip.
      middleware: compressed,
      request: { query: clusterQuerySchema.pick({ site: true }).strict() },
      responses: { 200: { description: "The metrics of the token's sites.", content }, ...refusals },
    },
    async (c) =>
      c.text(await c.var.service.metrics(c.req.valid("query").site), 200, {
        "Content-Type": prometheusContentType,
      }),
  );
}
