import { html, raw } from "hono/html";
import type { Caller } from "../../../shared/fleet/access/token.ts";
import { type Html, pageText } from "../../../shared/inspect/timeline/html.ts";
import { refresher, stylesheet } from "./assets/files.ts";
import { utc } from "./parts/time.ts";

/** Who looks at a page, and when. */
export interface Visit {
  caller: Caller;
  csrf: string;
  now: string;
}

export interface Screen {
  title: string;
  main: Html;
  /** A page that is in a section refreshes itself. */
  section?: "fleet" | "sites";
  /** What the form that led here did. */
  said?: string;
}

const logo =
  '<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24" viewBox="0 0 24 24" aria-hidden="true">' +
  '<rect width="24" height="24" rx="6" fill="#6639ba"/>' +
  '<path d="M7 6.5l5 4.5 5-4.5M7 13l5 4.5 5-4.5" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round" stroke-linejoin="round"/></svg>';

/** `visit` is left out if nobody is signed in. */
export function layout({ title, main, section, said }: Screen, visit?: Visit): Promise<string> {
  const live = section && visit;
  return pageText(
    html`<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>${title} · Reknit</title>
          <link rel="icon" href="data:image/svg+xml,${encodeURIComponent(logo)}" />
          <link rel="stylesheet" href="${stylesheet.path}?v=${stylesheet.version}" />
          ${live && html`<script defer src="${refresher.path}?v=${refresher.version}"></script>`}
        </head>
        <body>
          <header class="top">
            <a class="skip" href="#main">Skip to the content</a>
            <div>
              <a class="brand" href="/">${raw(logo)} Reknit</a>
              ${visit && menu(visit, section)}
            </div>
          </header>
          <div id="not-current" role="alert"></div>
          <main id="main" tabindex="-1">
            <p id="said" class="notice tl-accent" role="status" data-keep>${said}</p>
            ${main}
          </main>
          <footer>${live && `As of ${utc(visit.now)}`}</footer>
        </body>
      </html>`,
  );
}

export function csrfField({ csrf }: Visit): Html {
  return html`<input type="hidden" name="csrf" value="${csrf}" />`;
}

function menu(visit: Visit, section: Screen["section"]): Html {
  return html`<nav aria-label="Sections">
      <a href="/" aria-current="${String(section === "fleet")}">Fleet</a>
      <a href="/sites" aria-current="${String(section === "sites")}">Sites</a>
    </nav>
    <form class="who" method="post" action="/sign-out">
      <span>${visit.caller.name} · ${visit.caller.role}</span>
      ${csrfField(visit)}
      <button>Sign out</button>
    </form>`;
}
