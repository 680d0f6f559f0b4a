import { html } from "hono/html";
import type { SiteView } from "../../../shared/fleet/state/views.ts";
import type { Html } from "../../../shared/inspect/timeline/html.ts";
import { lengthOfTime } from "../../../shared/inspect/timeline/wording.ts";
import type { Paging } from "../queries.ts";
import type { Service } from "../service.ts";
import type { Screen, Visit } from "./layout.ts";
import { emptyCard, figures, listCard } from "./parts/blocks.ts";
import { clusterTable } from "./parts/cluster-table.ts";
import { siteBadge, siteReadings } from "./parts/health.ts";
import { pager } from "./parts/paging.ts";
import { ago } from "./parts/time.ts";
import { sitePath, withQuery } from "./paths.ts";

const howSitesAppear = html`A site is one Kubernetes cluster. It appears here once it is added with
  <code>reknit site add</code>, or Reknit has checked a cluster in it.`;
const howClustersAppear = "A cluster appears here once Reknit has checked its StatefulCluster.";

export async function sitesScreen(service: Service, paging: Paging, { now }: Visit): Promise<Screen> {
  const { items, next } = await service.sites(paging);
  return {
    title: "Sites",
    section: "sites",
    main: html`<h1>Sites</h1>
      ${items.length > 0 ? siteTable(items, now) : emptyCard("No sites to show", howSitesAppear)}
      ${pager({ cursor: paging.cursor, next, linkTo: (cursor) => withQuery("/sites", { cursor }) })}`,
  };
}

export async function siteScreen(
  service: Service,
  name: string,
  paging: Paging,
  visit: Visit,
): Promise<Screen> {
  const site = await service.site(name);
  const { items, next } = await service.clusters({ ...paging, site: name });
  const { tone, advice } = siteReadings[site.state];
  const { lastError } = site;
  return {
    title: name,
    section: "sites",
    main: html`<div class="heading">
        <div>
          <p class="dim"><a href="/sites">Sites</a></p>
          <h1>${name} ${siteBadge(site)}</h1>
        </div>
      </div>
      ${advice && html`<p id="advice" class="notice tl-${tone}">${advice}</p>`}
      <section id="forwarder" class="card" aria-label="Forwarder">
        ${figures(readingsOf(site, visit.now))}
        <p class="dim small">
          The lag is how long the event last heard waited in its queue. While nothing changes, these are
          renewed every few minutes.
        </p>
        ${lastError && html`<p><strong>Last error, ${ago(lastError.time, visit.now)}:</strong> ${lastError.message}</p>`}
      </section>
      ${
        items.length > 0
          ? clusterTable(items, visit.now)
          : emptyCard("No clusters to show", howClustersAppear)
      }
      ${pager({ cursor: paging.cursor, next, linkTo: (cursor) => withQuery(sitePath(name), { cursor }) })}`,
  };
}

function readingsOf(
  { heardAt, forwarderVersion, queueLagMs }: SiteView,
  now: string,
): Record<string, Html | string> {
  return {
    "Last heard from": heardAt ? ago(heardAt, now) : "never",
    "Forwarder version": forwarderVersion ?? "unknown",
    "Queue lag": queueLagMs === undefined ? "unknown" : lag(queueLagMs),
  };
}

function lag(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : lengthOfTime(ms);
}

function siteTable(sites: SiteView[], now: string): Html {
  const row = (site: SiteView): Html =>
    html`<tr id="site/${site.name}">
      <th scope="row"><a href="${sitePath(site.name)}">${site.name}</a></th>
      <td>${siteBadge(site)}</td>
      ${Object.entries(readingsOf(site, now)).map(([label, value]) => html`<td data-label="${label}">${value}</td>`)}
    </tr>`;
  const headings = ["Site", "State", "Last heard from", "Forwarder version", "Queue lag"];
  return listCard("Sites", headings, sites.map(row));
}
