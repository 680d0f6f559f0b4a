import { html } from "hono/html";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";
import type { Tone } from "../../../../shared/inspect/timeline/wording.ts";

export function badge(tone: Tone, text: string): Html {
  return html`<span class="badge tl-${tone}">${text}</span>`;
}

export function card(title: string, content: Html | Html[]): Html {
  const id = title.toLowerCase().replaceAll(" ", "-");
  return html`<section id="${id}" class="card" aria-label="${title}">
    <h2>${title}</h2>
    ${content}
  </section>`;
}

export function emptyCard(title: string, text: Html | string): Html {
  return html`<div class="card empty">
    <h2>${title}</h2>
    <p>${text}</p>
  </div>`;
}

/** A table of sites or clusters, worst first. */
export function listCard(noun: "Sites" | "Clusters", headings: string[], rows: Html[]): Html {
  return html`<div class="card list">
    <table class="${noun.toLowerCase()}" aria-label="${noun}, worst first">
      <thead>
        <tr>
          ${headings.map((heading) => html`<th>${heading}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows}
      </tbody>
    </table>
  </div>`;
}

type Values = Record<string, Html | string | false | undefined>;

/** Named values, large and side by side. One that is false or undefined is left out. */
export function figures(values: Values): Html {
  return html`<dl class="figures">${entries(values)}</dl>`;
}

/** The same, small and one a line. */
export function facts(values: Values): Html {
  return html`<dl class="facts">${entries(values)}</dl>`;
}

function entries(values: Values): Html[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value
      ? [
          html`<div>
            <dt>${name}</dt>
            <dd>${value}</dd>
          </div>`,
        ]
      : [],
  );
}
