import { html } from "hono/html";
import { registry } from "../../../shared/engines/registry.ts";
import { mostExamined, type Page } from "../../../shared/fleet/state/lists.ts";
import { type ClusterView, isUnhealthy, type SiteView } from "../../../shared/fleet/state/views.ts";
import type { Html } from "../../../shared/inspect/timeline/html.ts";
import { type ClusterQuery, limits } from "../queries.ts";
import type { Service } from "../service.ts";
import type { Screen, Visit } from "./layout.ts";
import { emptyCard } from "./parts/blocks.ts";
import { clusterTable } from "./parts/cluster-table.ts";
import { siteReadings } from "./parts/health.ts";
import { pager } from "./parts/paging.ts";
import { healthTiles } from "./parts/tiles.ts";
import { sitePath, withQuery } from "./paths.ts";

const sitesRead = 40;
const sitesNamed = 4;

export async function fleetScreen(service: Service, query: ClusterQuery, { now }: Visit): Promise<Screen> {
  const { cursor, site, search, engine, namespace } = query;
  const [listed, totals, sites] = await Promise.all([
    service.clusters(query),
    service.totals(site),
    service.sites({ limit: sitesRead }),
  ]);
  return {
    title: totals.critical > 0 ? `(${totals.critical}) Fleet` : "Fleet",
    section: "fleet",
    main: html`<h1>Fleet</h1>
      ${sitesNotice(await unhealthySites(service, sites))} ${healthTiles(totals, query)}
      ${[search, engine, namespace].some(Boolean) && html`<p id="counted" class="dim small">These count every cluster${site && ` at ${site}`}. The filters narrow only the list.</p>`}
      ${filters(query, sites)}
      ${listed.items.length > 0 ? clusterTable(listed.items, now) : nothing(query, listed)}
      ${pager({ cursor, next: listed.next, linkTo: (place) => linkTo({ ...query, cursor: place }) })}`,
  };
}

/** They come first, so it reads on only while a page has nothing else. */
async function unhealthySites(service: Service, { items, next }: Page<SiteView>): Promise<SiteView[]> {
  if (next === undefined || !items.every(isUnhealthy)) return items.filter(isUnhealthy);
  const more = await service.sites({ limit: limits.pageSize, cursor: next });
  return [...items, ...(await unhealthySites(service, more))];
}

function sitesNotice(unhealthy: SiteView[]): Html | false {
  const rest = unhealthy.length - sitesNamed;
  return (
    unhealthy.length > 0 &&
    html`<p id="unhealthy-sites" class="notice site-list tl-warning">
      <strong>Sites in trouble</strong>
      ${unhealthy.slice(0, sitesNamed).map(({ name, state }) => html`<span><a href="${sitePath(name)}">${name}</a>: ${siteReadings[state].label.toLowerCase()}</span>`)}
      ${rest > 0 && html`<a href="/sites">${rest} more</a>`}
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
    ${choice("Engine", Object.keys(registry), engine)}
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
