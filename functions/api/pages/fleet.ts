import { html } from "hono/html";
import { engines } from "../../../shared/engines/registry.ts";
import { mostExamined, type Page } from "../../../shared/fleet/state/lists.ts";
import { type Health, healthSchema } from "../../../shared/fleet/state/rows.ts";
import { type ClusterView, isUnhealthy, type SiteView } from "../../../shared/fleet/state/views.ts";
import type { Html } from "../../../shared/inspect/timeline/html.ts";
import type { ClusterQuery } from "../queries.ts";
import type { Service } from "../service.ts";
import type { Screen, Visit } from "./layout.ts";
import { emptyCard } from "./parts/blocks.ts";
import { clusterTable } from "./parts/cluster-table.ts";
import { healthReadings, siteReadings } from "./parts/health.ts";
import { pager } from "./parts/paging.ts";
import { sitePath, withQuery } from "./paths.ts";

const sitesRead = 40;
const sitesNamed = 4;

/** It reads one page of sites and at most two of clusters, whatever the size of the fleet. */
export async function fleetScreen(service: Service, query: ClusterQuery, { now }: Visit): Promise<Screen> {
  const { health, cursor } = query;
  const listing = service.clusters(query);
  const [listed, worst, sites] = await Promise.all([
    listing,
    (health ?? cursor) ? service.clusters({ ...query, health: undefined, cursor: undefined }) : listing,
    service.sites({ limit: sitesRead }),
  ]);
  const critical = countOf("critical", worst);
  return {
    title: /^[1-9]/.test(critical) ? `(${critical}) Fleet` : "Fleet",
    section: "fleet",
    main: html`<h1>Fleet</h1>
      ${unhealthySites(sites)}
      <nav id="health" class="tiles" aria-label="Health">
        ${healthSchema.options.map((each) => tile(each, countOf(each, worst), query))}
      </nav>
      ${filters(query, sites)}
      ${listed.items.length > 0 ? clusterTable(listed.items, now) : nothing(query, listed)}
      ${pager({ cursor, next: listed.next, linkTo: (place) => linkTo({ ...query, cursor: place }) })}`,
  };
}

/** Nothing counts the whole fleet. The first page is worst first, so it has every count before its last row's. */
function countOf(health: Health, { items, next }: Page<ClusterView>): string {
  const order = healthSchema.options;
  const count = items.filter((cluster) => cluster.health === health).length;
  const last = items.at(-1)?.health ?? "critical";
  if (next === undefined || order.indexOf(health) < order.indexOf(last)) return String(count);
  return count > 0 ? `${count}+` : "?";
}

function tile(health: Health, count: string, query: ClusterQuery): Html {
  const { tone, label } = healthReadings[health];
  const chosen = query.health === health;
  const link = linkTo({ ...query, health: chosen ? undefined : health, cursor: undefined });
  return html`<a
    class="tl-${/^[0?]/.test(count) ? "neutral" : tone}"
    href="${link}"
    aria-current="${String(chosen)}"
  >
    <strong>${count}</strong> ${label}
  </a>`;
}

function unhealthySites({ items, next }: Page<SiteView>): Html | false {
  const unhealthy = items.filter(isUnhealthy);
  const rest = unhealthy.length - sitesNamed;
  const atLeast = next !== undefined && unhealthy.length === items.length;
  return (
    unhealthy.length > 0 &&
    html`<p id="unhealthy-sites" class="notice site-list tl-warning">
      <strong>Sites in trouble</strong>
      ${unhealthy.slice(0, sitesNamed).map(({ name, state }) => html`<span><a href="${sitePath(name)}">${name}</a>: ${siteReadings[state].label.toLowerCase()}</span>`)}
      ${rest > 0 && html`<a href="/sites">${atLeast && "at least "}${rest} more</a>`}
    </p>`
  );
}

function filters(query: ClusterQuery, sites: Page<SiteView>): Html {
  const { search, site, engine, health, namespace } = query;
  const names = sites.items.map(({ name }) => name).toSorted();
  return html`<form id="filters" class="filters" role="search" action="/" data-keep>
    <input
      type="search"
      name="search"
      value="${search}"
      aria-label="Search names"
      placeholder="Search names"
      maxlength="400"
    />
    ${
      sites.next === undefined
        ? choice("Site", names, site)
        : html`<input
            name="site"
            value="${site}"
            aria-label="Site"
            placeholder="Site"
            pattern="[a-z0-9\\-]*"
          />`
    }
    ${choice("Engine", Object.keys(engines), engine)}
    ${Object.entries({ health, namespace }).map(([name, value]) => value && html`<input type="hidden" name="${name}" value="${value}" />`)}
    <button>Filter</button>
    ${isFiltered(query) && html`<a class="button" href="/">Clear</a>`}
  </form>`;
}

function choice(label: string, values: string[], chosen: string | undefined): Html {
  const name = label.toLowerCase();
  const all = [...new Set(chosen ? [...values, chosen] : values)];
  return html`<select name="${name}" aria-label="${label}">
    <option value="">Every ${name}</option>
    ${all.map((value) => (value === chosen ? html`<option selected>${value}</option>` : html`<option>${value}</option>`))}
  </select>`;
}

function nothing(query: ClusterQuery, { next }: Page<ClusterView>): Html {
  if (next !== undefined)
    return emptyCard(
      "No match yet",
      `A page looks through ${mostExamined} clusters. Go on to the next, or name a site.`,
    );
  if (query.cursor !== undefined) return emptyCard("No more clusters", "This is the end of the list.");
  if (isFiltered(query)) return emptyCard("No cluster matches", "Clear the filters to see the whole fleet.");
  return emptyCard(
    "No clusters yet",
    html`A cluster appears here once Reknit has checked its StatefulCluster.
      <code>reknit discover</code> writes one for each database that it finds.`,
  );
}

function isFiltered({ search, site, engine, health, namespace }: ClusterQuery): boolean {
  return [search, site, engine, health, namespace].some(Boolean);
}

function linkTo({ search, site, engine, health, namespace, cursor }: ClusterQuery): string {
  return withQuery("/", { search, site, engine, health, namespace, cursor });
}
