import { isDeepStrictEqual } from "node:util";
import { Refused, type Site, siteAt, type Sites, watches } from "../../../fleet/sites/site.ts";
import { registrationTime, type SiteRecord } from "./record.ts";
import type { SiteRegistry } from "./registry.ts";
import { siteServer, type TokenSource } from "./server.ts";

/** How long a site that was removed or changed may still be served as it was. */
export const siteCacheMs = 30_000;

export interface AdmissionOptions {
  registry: Pick<SiteRegistry, "get">;
  tokens: TokenSource;
  /** The roles of the stack's own functions, which may send for any site. */
  ownRoleIds: readonly string[];
  now?: () => number;
}

export interface RegisteredSites extends Sites {
  /** For a caller that has done its own authorizing. It is never cached, and undefined if there is no such site. */
  open(name: string): Promise<Site | undefined>;
  /** The same, for a record that was just listed. */
  of(record: SiteRecord): Site;
}

interface CachedSite {
  record: SiteRecord;
  site: Site;
  readAt: number;
}

export function registeredSites(options: AdmissionOptions): RegisteredSites {
  const { registry, tokens, ownRoleIds, now = Date.now } = options;
  const cache = new Map<string, CachedSite>();
  const reading = new Map<string, Promise<CachedSite | undefined>>();

  function recent(name: string): CachedSite | undefined {
    const entry = cache.get(name);
    return entry && now() - entry.readAt < siteCacheMs ? entry : undefined;
  }

  /** The clusters of one batch share a read. */
  function read(name: string): Promise<CachedSite | undefined> {
    const readAt = now();
    const shared =
      reading.get(name) ??
      registry
        .get(name)
        .then((record) => (record ? keep(record, readAt) : void cache.delete(name)))
        .finally(() => reading.delete(name));
    reading.set(name, shared);
    return shared;
  }

  function siteOf(record: SiteRecord): Site {
    const site = siteAt(siteServer(record, tokens, now), record.namespaces);
    return { ...site, registeredAt: registrationTime(record) };
  }

  function keep(record: SiteRecord, readAt: number): CachedSite {
    const { name } = record;
    // An unchanged site keeps its token and its connections.
    const last = cache.get(name);
    const unchanged = last && isDeepStrictEqual(last.record, record);
    const entry = { record, readAt, site: unchanged ? last.site : siteOf(record) };
    cache.set(name, entry);
    return entry;
  }

  function maySend(sender: string | undefined, record: SiteRecord): boolean {
    // SQS reports a user as its id, and a role as ID:SESSION. The session's name is the caller's own choice.
    const [id] = sender?.split(":") ?? [];
    const registered = [record.sender, ...record.operators].map((principal) => principal.id);
    return id !== undefined && [...registered, ...ownRoleIds].includes(id);
  }

  return {
    open: async (name) => (await read(name))?.site,

    of: (record) => keep(record, now()).site,

    async admit(name, sender, namespace) {
      const cached = recent(name);
      const covers = cached && (namespace === undefined || watches(cached.site, namespace));
      if (covers && maySend(sender, cached.record)) return cached.site;
      // A refused message is not retried, so the record is read afresh before refusing.
      const fresh = await read(name);
      if (!fresh) throw new Refused(`Unknown site "${name}". Register it with: reknit site add`);
      if (maySend(sender, fresh.record)) return fresh.site;
      throw new Refused(`${sender ?? "An unknown sender"} may not send for site "${name}".`);
    },
  };
}
