import { createHmac } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { timingSafeEqual } from "hono/utils/buffer";
import { type Caller, callerOf } from "../../shared/fleet/access/token.ts";
import type { ApiDependencies } from "./dependencies.ts";
import { Problem } from "./problem.ts";
import { type Service, serviceFor } from "./service.ts";

const cookieName = "reknit";
/** Lax, so that an alert's link opens signed in. No GET changes anything. */
const cookie = { prefix: "host", path: "/", secure: true, httpOnly: true, sameSite: "Lax" } as const;
const sessionSeconds = 12 * 3600;

/** Every other path needs a token, whether or not a route serves it. */
const openPaths = new Set(["/health", "/sign-in", "/style.css"]);

export interface ApiEnv {
  Variables: {
    /** These three are not set on an open path. */
    caller: Caller;
    service: Service;
    /** A form that posts sends it as the field `csrf`, and a script as the header X-CSRF-Token. */
    csrf: string;
    /** Sets the cookie if the token is good. */
    signIn: (token: string) => Promise<boolean>;
  };
}

export function isApiPath(path: string): boolean {
  return path.startsWith("/v1/");
}

/** Whether the browser sent the cookie, good or not. */
export function hasSession(c: Context): boolean {
  return getCookie(c, cookieName, cookie.prefix) !== undefined;
}

export function signOut(c: Context): void {
  deleteCookie(c, cookieName, cookie);
}

export function authenticate(dependencies: ApiDependencies): MiddlewareHandler<ApiEnv> {
  const identify = (token: string): Promise<Caller | undefined> =>
    callerOf(dependencies.tokens, token, dependencies.now());

  return async (c, next) => {
    const changes = !["GET", "HEAD"].includes(c.req.method);
    if (changes && isFromAnotherSite(c))
      throw new Problem("Forbidden", "This request came from another site.");
    c.set("signIn", async (given) => {
      const isGood = (await identify(given.trim())) !== undefined;
      if (isGood) setCookie(c, cookieName, given.trim(), { ...cookie, maxAge: sessionSeconds });
      return isGood;
    });
    if (openPaths.has(c.req.path)) return next();

    // Any other Authorization header is ignored. It may be meant for a proxy in front of Reknit.
    const bearer = /^bearer +(reknit_.*)/i.exec(c.req.header("authorization") ?? "")?.[1];
    const token = bearer ?? getCookie(c, cookieName, cookie.prefix) ?? "";
    const caller = await identify(token);
    if (!caller) return askToSignIn(c, changes);

    const csrf = createHmac("sha256", token).update("csrf").digest("base64url");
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
