import type { Context, Hono } from "hono";
import { html } from "hono/html";
import { messageOf } from "../../../shared/base/errors.ts";
import type { Log } from "../../../shared/base/log.ts";
import { personIn, rightsOf } from "../../../shared/fleet/access/person.ts";
import type { Sessions } from "../../../shared/fleet/access/sessions.ts";
import type { SignInConfig } from "../../../shared/fleet/access/sign-in-config.ts";
import { signInPaths } from "../../../shared/fleet/access/sign-in-paths.ts";
import { mostSites } from "../../../shared/fleet/access/token.ts";
import { endSessions, keepAttempt, keepSession, sessionOf, takeAttempt } from "../cookies.ts";
import type { CurrentSignIn } from "../current-sign-in.ts";
import { Problem } from "../problem.ts";
import { type ApiEnv, fieldOf } from "../session.ts";
import { layout, type Screen } from "./layout.ts";
import { localPath, withQuery } from "./paths.ts";

/** A cookie holds 4 KB, and the way back waits in one. */
const longestNext = 1000;

const faults = {
  token: "That token is not valid. It may have expired or been revoked.",
  cookie:
    "You may sign in, but your browser did not keep the cookie. Open Reknit over HTTPS, or on localhost in Chrome or Firefox, and allow cookies.",
  attempt: "That sign-in is over 10 minutes old, was used already, or began in another browser. Try again.",
  groups: "is in no group that may use Reknit. Ask whoever runs it to add one of yours.",
  sites: `is in groups that name over ${mostSites} sites. Ask whoever runs Reknit for access to every site.`,
};

interface Dependencies {
  sessions: Sessions;
  signIn: CurrentSignIn;
  log: Log;
}

export function addSignIn(app: Hono<ApiEnv>, { sessions, signIn, log }: Dependencies): void {
  /** The form for a token must work whatever has become of the provider. */
  async function ask(
    c: Context,
    returnTo: string,
    fault?: string,
    status: 200 | 401 | 403 | 502 = 200,
  ): Promise<Response> {
    const screen = await signIn().then(
      (config) => signInScreen(returnTo, config, fault),
      (error: unknown) => signInScreen(returnTo, undefined, fault ?? messageOf(error)),
    );
    return c.html(layout(screen), status);
  }

  async function admit(c: Context, secret: string, next: string): Promise<Response> {
    await keepSession(c, sessions, secret);
    return c.redirect(withQuery("/sign-in", { next, did: "sign-in" }), 303);
  }

  async function configured(): Promise<SignInConfig> {
    const config = await signIn();
    if (!config) throw new Problem("NotFound", "Single sign-on is not set up here.");
    return config;
  }

  function providerFailed(c: Context, next: string, error: Error): Promise<Response> {
    log.warn(`A sign-in through the provider failed: ${error.message}`);
    return ask(
      c,
      next,
      "The provider did not sign you in, and Reknit's log says why. Try again, or use a token.",
      502,
    );
  }

  app.get("/sign-in", async (c) => {
    const next = localPath(c.req.query("next"));
    if (c.req.query("did") === undefined) return ask(c, next);
    // A browser drops a secure cookie that comes over plain HTTP, and says nothing.
    return (await sessionOf(c, sessions)) ? c.redirect(next, 303) : ask(c, next, faults.cookie);
  });
  app.post("/sign-in", async (c) => {
    const next = localPath(await fieldOf(c, "next"));
    const secret = await sessions.startWithToken((await fieldOf(c, "token")).trim());
    return secret === undefined ? ask(c, next, faults.token, 401) : admit(c, secret, next);
  });
  app.post("/sign-out", async (c) => {
    await endSessions(c, sessions);
    return c.redirect("/sign-in", 303);
  });

  app.get(signInPaths.start, async (c) => {
    const asked = localPath(c.req.query("next"));
    const next = asked.length > longestNext ? "/" : asked;
    const config = await configured();
    const { beginSignIn } = await import("../../../shared/fleet/access/provider.ts");
    const begun = await beginSignIn(config).catch((error: Error) => error);
    if (begun instanceof Error) return providerFailed(c, next, begun);
    keepAttempt(c, { ...begun.attempt, next });
    return c.redirect(begun.url, 303);
  });
  app.get(signInPaths.callback, async (c) => {
    const config = await configured();
    const attempt = takeAttempt(c, c.req.query("state") ?? "");
    if (!attempt) return ask(c, "/", faults.attempt, 401);
    const next = localPath(attempt.next);
    const { finishSignIn } = await import("../../../shared/fleet/access/provider.ts");
    const claims = await finishSignIn(config, attempt, new URL(c.req.url).search).catch(
      (error: Error) => error,
    );
    if (claims instanceof Error) return providerFailed(c, next, claims);

    const person = personIn(claims, config);
    const { name, subject, groups } = person;
    const sites = rightsOf(person, config)?.sites;
    if (!sites) {
      const lack = config.groupsClaim in claims ? "names no group that has access" : "was not sent";
      log.warn(`${name} was not admitted: the claim ${config.groupsClaim} ${lack}`, { subject });
      return ask(c, next, `${name} ${faults.groups}`, 403);
    }
    if (sites !== "*" && sites.length > mostSites) return ask(c, next, `${name} ${faults.sites}`, 403);
    log.info(`${name} signed in`, { subject, groups: groups.join(", ") });
    return admit(c, await sessions.startFor(person), next);
  });
}

function signInScreen(next: string, config?: SignInConfig, fault?: string): Screen {
  // The provider sends the browser back to dashboardUrl, so the attempt's cookie must be set there too.
  const start = config && new URL(withQuery(signInPaths.start, { next }), config.dashboardUrl).href;
  return {
    title: "Sign in",
    main: html`<div class="card alone">
      <h1>Sign in</h1>
      ${fault && html`<p class="notice tl-critical" role="alert">${fault}</p>`}
      ${config && html`<a class="button primary" href="${start}">Sign in with ${new URL(config.issuer).hostname}</a>`}
      <form method="post" action="/sign-in">
        <input type="hidden" name="next" value="${next}" />
        <label for="token">Access token</label>
        <input
          id="token"
          name="token"
          type="password"
          autocomplete="current-password"
          placeholder="reknit_…"
          required
          ${!config && "autofocus"}
        />
        <button class="${config ? "" : "primary"}">Sign in</button>
      </form>
      <p class="dim small">
        <code>reknit token create</code> makes one, and <code>reknit dashboard</code> signs in to the chart.
        <code>reknit run</code> writes one to the file that its log names.
      </p>
    </div>`,
  };
}
