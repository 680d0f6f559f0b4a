import type { Context, Hono } from "hono";
import type * as z from "zod";
import { messageOf } from "../../../shared/base/errors.ts";
import { loadEngine } from "../../../shared/engines/registry.ts";
import { callerAt } from "../../../shared/fleet/access/token.ts";
import type { ClusterKey } from "../../../shared/model/names.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { ApprovedAlready, badInput, Problem } from "../problem.ts";
import { clusterQuerySchema, pagingSchema } from "../queries.ts";
import { type ApiEnv, fieldOf } from "../session.ts";
import { refresher, stylesheet } from "./assets/files.ts";
import { clusterScreen } from "./cluster.ts";
import { confirmationOf } from "./confirmations.ts";
import { fleetScreen } from "./fleet.ts";
import { incidentScreen, incidentsScreen } from "./incidents.ts";
import { layout, type Screen, type Visit } from "./layout.ts";
import { clusterPath, withQuery } from "./paths.ts";
import { siteScreen, sitesScreen } from "./sites.ts";

const cluster = "/clusters/:site/:namespace/:name";
const entriesShown = 16;
const incidentsShown = 10;

/** The dashboard. It reaches the fleet only through the caller's own service, as the API does. */
export function addPages(app: Hono<ApiEnv>, dependencies: Pick<ApiDependencies, "now" | "log">): void {
  async function show(c: Context<ApiEnv>, screenFor: (visit: Visit) => Promise<Screen>): Promise<Response> {
    const caller = callerAt(c.var.caller, c.req.param("site"));
    const visit = { caller, csrf: c.var.csrf, now: new Date(dependencies.now()).toISOString() };
    return c.html(layout(await screenFor(visit), visit));
  }

  /** A cluster's state is worth showing without its history. */
  function unreadJournal(error: unknown): undefined {
    if (error instanceof Problem) throw error;
    dependencies.log.error(`Could not read the journal: ${messageOf(error)}`);
  }

  addAssets(app);
  app.get("/", (c) => show(c, (visit) => fleetScreen(c.var.service, queryOf(c, clusterQuerySchema), visit)));
  app.get("/sites", (c) => show(c, (visit) => sitesScreen(c.var.service, queryOf(c, pagingSchema), visit)));
  app.get("/sites/:site", (c) =>
    show(c, (visit) => siteScreen(c.var.service, c.req.param("site"), queryOf(c, pagingSchema), visit)),
  );
  app.get(cluster, (c) =>
    show(c, async (visit) => {
      const { cursor } = queryOf(c, pagingSchema);
      const [view, history] = await Promise.all([
        c.var.service.cluster(c.req.param()),
        c.var.service.history(c.req.param(), { limit: entriesShown, cursor }).catch(unreadJournal),
      ]);
      return {
        ...clusterScreen({ cluster: view, engine: await loadEngine(view.engine), history, cursor }, visit),
        said: confirmationOf(c.req.query("did") ?? "", history?.items ?? []),
      };
    }),
  );
  app.get(`${cluster}/incidents`, (c) =>
    show(c, async () => {
      const { cursor } = queryOf(c, pagingSchema);
      const page = await c.var.service.incidents(c.req.param(), { limit: incidentsShown, cursor });
      return incidentsScreen(c.req.param(), page, cursor);
    }),
  );
  app.get(`${cluster}/incidents/:id`, async (c) => {
    const { id, ...key } = c.req.param();
    // An alert links here, and must lead somewhere useful even if the journal has failed.
    const incident = await c.var.service
      .incident(key, id)
      .catch((error) =>
        error instanceof Problem && error.code === "NotFound" ? undefined : unreadJournal(error),
      );
    if (!incident) return c.redirect(withQuery(clusterPath(key), { did: "find-incident" }), 303);
    return show(c, async () => incidentScreen(incident));
  });

  const forms: Record<string, (c: Context<ApiEnv>, key: ClusterKey) => Promise<unknown>> = {
    approve: async (c, key) => c.var.service.approve(key, await fieldOf(c, "plan")),
    acknowledge: async (c, key) => c.var.service.acknowledge(key, [await fieldOf(c, "loss")]),
    switchover: async (c, key) =>
      c.var.service.switchover(key, {
        id: await fieldOf(c, "request"),
        to: (await fieldOf(c, "to")) || undefined,
      }),
    pause: (c, key) => c.var.service.pause(key),
    resume: (c, key) => c.var.service.resume(key),
    reconcile: (c, key) => c.var.service.reconcile(key),
  };
  for (const [did, submit] of Object.entries(forms))
    app.post(`${cluster}/${did}`, async (c) => {
      const key = c.req.param();
      const done = await submit(c, key).then(
        () => did,
        (error: unknown) => {
          if (error instanceof ApprovedAlready) return "approve-again";
          throw error;
        },
      );
      return c.redirect(withQuery(clusterPath(key), { did: done }), 303);
    });
}

function addAssets(app: Hono<ApiEnv>): void {
  for (const { path, type, text, version } of [stylesheet, refresher])
    app.get(path, (c) => {
      if (c.req.query("v") === version) c.header("Cache-Control", "private, max-age=31536000, immutable");
      return c.body(text, 200, { "Content-Type": type });
    });
}

/** A form sends the fields that were left empty too. */
function queryOf<Query>(c: Context, schema: z.ZodType<Query>): Query {
  const given = Object.entries(c.req.query()).filter(([name, value]) => value !== "" && name !== "limit");
  const parsed = schema.safeParse(Object.fromEntries(given));
  if (!parsed.success) throw badInput(parsed.error);
  return parsed.data;
}
