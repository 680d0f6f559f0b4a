import { createHmac } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import type { Sessions } from "../../shared/fleet/access/sessions.ts";
import { signInPaths } from "../../shared/fleet/access/sign-in-paths.ts";
import { type Caller, callerOf } from "../../shared/fleet/access/token.ts";
import { sessionOf, type SignedIn } from "./cookies.ts";
import type { ApiDependencies } from "./dependencies.ts";
import { Problem } from "./problem.ts";
import { type Service, serviceFor } from "./service.ts";

/** Every other path needs a token or a session, whether or not a route serves it. */
const openPaths = new Set(["/health", "/sign-in", ...Object.values(signInPaths), "/style.css"]);

export interface ApiEnv {
  Variables: {
    /** These are not set on an open path. */
    caller: Caller;
    service: Service;
    /** A form that posts sends it as the field `csrf`, and a script as the header X-CSRF-Token. */
    csrf: string;
  };
}

export function isApiPath(path: string): boolean {
  return path.startsWith("/v1/");
}

export function authenticate(dependencies: ApiDependencies, sessions: Sessions): MiddlewareHandler<ApiEnv> {
  async function withToken(secret: string): Promise<SignedIn | undefined> {
    const caller = await callerOf(dependencies.tokens, secret, dependencies.now());
    return caller && { caller, secret };
  }

  return async (c, next) => {
    const changes = !["GET", "HEAD"].includes(c.req.method);
    if (changes && isFromAnotherSite(c))
      throw new Problem("Forbidden", "This request came from another site.");
    if (openPaths.has(c.req.path)) return next();

    // Any other Authorization header is ignored. It may be meant for a proxy in front of Reknit.
    const bearer = /^bearer +(reknit_.*)/i.exec(c.req.header("authorization") ?? "")?.[1];
    const signedIn = await (bearer === undefined ? sessionOf(c, sessions) : withToken(bearer));
    if (!signedIn) return askToSignIn(c, changes);

    const { caller, secret } = signedIn;
    const csrf = createHmac("sha256", secret).update("csrf").digest("base64url");
    if (changes && bearer === undefined && !(await timingSafeEqual(csrf, await csrfSent(c))))
      throw new Problem("Forbidden", "The page is out of date, or is not Reknit's. Reload it and try again.");
    c.set("caller", caller);
    c.set("service", serviceFor(dependencies, caller));
    c.set("csrf", csrf);
    return next();
  };
}

function askToSignIn(c: Context, changes: boolean): Response {
  if (isApiPath(c.req.path)) {
    c.header("WWW-Authenticate", "Bearer");
    throw new Problem("Unauthenticated", "This needs a token that has not expired or been revoked.");
  }
  const { pathname, search } = new URL(c.req.url);
  const back = changes || pathname + search === "/" ? "" : `?next=${encodeURIComponent(pathname + search)}`;
  return c.redirect(`/sign-in${back}`, 303);
}

/** The sign-in form has no CSRF token to send, so this is what guards it. */
function isFromAnotherSite(c: Context): boolean {
  const site = c.req.header("sec-fetch-site");
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  const origin = c.req.header("origin");
  return origin !== undefined && URL.parse(origin)?.host !== new URL(c.req.url).host;
}

async function csrfSent(c: Context): Promise<string> {
  return c.req.header("x-csrf-token") ?? fieldOf(c, "csrf");
}

/** Empty if the request has no such field, or is no form. */
export async function fieldOf(c: Context, name: string): Promise<string> {
  const field = (await c.req.parseBody().catch(() => undefined))?.[name];
  return typeof field === "string" ? field : "";
}
