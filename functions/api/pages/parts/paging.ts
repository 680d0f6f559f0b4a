import { html } from "hono/html";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";

interface Paging {
  /** The cursor of this page, and that of the one after it. */
  cursor: string | undefined;
  next: string | undefined;
  linkTo(cursor?: string): string;
}

export function pager(paging: Paging, [first, more] = ["First page", "Next page"]): Html | false {
  const { cursor, next } = paging;
  return (
    (cursor ?? next) !== undefined &&
    html`<nav class="buttons pages" aria-label="Pages">
      ${cursor && html`<a id="first-page" class="button" href="${paging.linkTo()}">${first}</a>`}
      ${next && html`<a id="next-page" class="button" rel="next" href="${paging.linkTo(next)}">${more}</a>`}
    </nav>`
  );
}
