/** Reads a paged list to its end, one page at a time. */
export async function* allPages<Page extends { next?: string }>(
  read: (cursor: string | undefined) => Promise<Page>,
): AsyncIterable<Page> {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield page;
    cursor = page.next;
  } while (cursor !== undefined);
}
