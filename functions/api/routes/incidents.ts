import type { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { compress } from "hono/compress";
import * as z from "zod";
import { incidentIdSchema } from "../../../shared/fleet/incidents/id.ts";
import { incidentSchema } from "../../../shared/fleet/incidents/incident.ts";
import { postmortem } from "../../../shared/fleet/incidents/postmortem.ts";
import { clusterKeySchema } from "../../../shared/model/names.ts";
import { pagingSchema } from "../queries.ts";
import type { ApiEnv } from "../session.ts";
import { clusterRoute, json, pageOf, refusals, refusalsOfOne } from "./describe.ts";

const path = `${clusterRoute}/incidents`;
const request = { params: clusterKeySchema.extend({ id: incidentIdSchema }) };
const compressed: MiddlewareHandler<ApiEnv> = compress();
const text = { "text/plain": { schema: z.string() } };

export function addIncidentRoutes(app: OpenAPIHono<ApiEnv>): void {
  app.openapi(
    {
      method: "get",
      path,
      operationId: "listIncidents",
      summary: "A cluster's faults and switchovers, newest first",
      request: { params: clusterKeySchema, query: pagingSchema.strict() },
      responses: { 200: json("A page of incidents.", pageOf(incidentSchema)), ...refusals },
    },
    async (c) => c.json(await c.var.service.incidents(c.req.valid("param"), c.req.valid("query")), 200),
  );

  app.openapi(
    {
      method: "get",
      path: `${path}/{id}`,
      operationId: "getIncident",
      summary: "One incident, from its first sign to whole again",
      request,
      responses: { 200: json("The incident.", incidentSchema), ...refusalsOfOne },
    },
    async (c) => {
      const { id, ...key } = c.req.valid("param");
      return c.json(await c.var.service.incident(key, id), 200);
    },
  );

  app.openapi(
    {
      method: "get",
      path: `${path}/{id}/recording`,
      operationId: "getIncidentRecording",
      summary: "A whole incident, as a file that reknit replay opens",
      // Lambda answers with at most 6 MB, and one snapshot is much like the next.
      middleware: compressed,
      request,
      responses: { 200: { description: "The recording, in JSON Lines.", content: text }, ...refusalsOfOne },
    },
    async (c) => {
      const { id, ...key } = c.req.valid("param");
      return c.text(await c.var.service.incidentRecording(key, id), 200, saveAs(`${key.name}-${id}.jsonl`));
    },
  );

  app.openapi(
    {
      method: "get",
      path: `${path}/{id}/postmortem`,
      operationId: "getPostmortem",
      summary: "A draft of an incident's postmortem",
      request,
      responses: { 200: { description: "The draft, in Markdown.", content: text }, ...refusalsOfOne },
    },
    async (c) => {
      const { id, ...key } = c.req.valid("param");
      return c.text(postmortem(await c.var.service.incident(key, id)), 200, saveAs(`${key.name}-${id}.md`));
    },
  );
}

function saveAs(file: string): Record<string, string> {
  return { "Content-Disposition": `attachment; filename="${file}"` };
}
