import { type Context, Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { CONSOLE_HEADER } from "../http/auth.ts";
import { limitBody, REQUEST_LIMIT_MB } from "../http/body.ts";
import { type Client, createClient } from "../http/client.ts";
import { readForm } from "../http/review/fields.ts";
import type { Runtime } from "../runtime.ts";
import { describeError } from "../util/text.ts";
import { ASSETS } from "./assets/index.ts";
import { checkOrigin, pageHeaders } from "./guard.ts";
import { errorScreen, layout, plainLayout } from "./layout.ts";
import { type Handler, hrefUnder, isRefusal, type Look } from "./look.ts";
import { agentPages } from "./pages/agents.ts";
import { approvalPages } from "./pages/approval.ts";
import { auditPages } from "./pages/audit.ts";
import { chartPages } from "./pages/charts.ts";
import { inboxPages } from "./pages/inbox.ts";
import { lessonPages } from "./pages/lessons.ts";
import { loginScreen, pathAfterLogin, whyNotSignedIn } from "./pages/login.ts";
import { runListPages } from "./pages/runs.ts";
import { startPages } from "./pages/start.ts";
import { runActions } from "./run/actions.ts";
import { continuePages } from "./run/continue.ts";
import { teachPages } from "./run/teach.ts";

const PAGES: Record<string, Handler> = {
  ...inboxPages,
  ...approvalPages,
  ...runListPages,
  ...runActions,
  ...continuePages,
  ...agentPages,
  ...startPages,
  ...chartPages,
  ...lessonPages,
  ...teachPages,
  ...auditPages,
};

/** The console's pages. `send` reaches the app's own API, which they call with the visitor's session. */
export function consoleRoutes(rt: Runtime, send: (request: Request) => Promise<Response>): Hono {
  const app = new Hono();
  const href = hrefUnder(rt);

  function clientFor(c: Context, token?: string): Client {
    return createClient({
      url: "http://localhost",
      token,
      headers: { cookie: c.req.header("cookie") ?? "", [CONSOLE_HEADER]: "1" },
      async fetch(url, init) {
        const response = await send(new Request(url, init));
        const cookie = response.headers.get("set-cookie");
        if (cookie) c.header("set-cookie", cookie);
        return response;
      },
    });
  }

  // For each route, since middleware at "/" would also run for the rest of the app.
  function on(address: string, respond: (c: Context) => Promise<Response>): void {
    const [method = "", path = ""] = address.split(" ");
    app.on(method, path, pageHeaders, checkOrigin(rt), limitBody(REQUEST_LIMIT_MB), respond);
  }

  function fail(c: Context, error: unknown, look?: Look): Response {
    if (!isRefusal(error))
      rt.log("error", "A page of the console failed.", {
        cause: describeError(error),
        stack: Object(error).stack,
      });
    else if (error.status === 401) {
      const here = `${c.req.path}${new URL(c.req.url).search}`;
      return c.redirect(href("/login", { next: c.req.method === "GET" && here !== "/" ? here : "" }), 303);
    }
    const screen = errorScreen(href, isRefusal(error) ? error : undefined);
    return c.html(
      look ? layout(look, screen) : plainLayout(href, screen),
      screen.status as ContentfulStatusCode,
    );
  }

  for (const [path, { type, text }] of Object.entries(ASSETS))
    app.get(path, (c) =>
      c.body(text, 200, { "content-type": type, "cache-control": "max-age=31536000, immutable" }),
    );

  on("GET /login", async (c) => c.html(plainLayout(href, loginScreen())));

  on("POST /login", async (c) => {
    const { token = "" } = await readForm(c);
    const problem = await whyNotSignedIn(token.trim(), (given) => clientFor(c, given)("POST /session"));
    if (problem) return c.html(plainLayout(href, loginScreen(problem)), 401);
    return c.redirect(href(pathAfterLogin(c.req.query("next"))), 303);
  });

  on("POST /logout", async (c) => {
    await clientFor(c)("DELETE /session");
    return c.redirect(href("/login"), 303);
  });

  for (const [address, handle] of Object.entries(PAGES)) {
    on(address, async (c) => {
      const api = clientFor(c);
      const actor = await api("GET /session");
      const isPost = c.req.method === "POST";
      const look: Look = {
        rt,
        api,
        actor,
        canOperate: actor.role === "operate",
        id: c.req.param("id") ?? "",
        query: c.req.query(),
        form: isPost ? await readForm(c) : {},
        href,
      };
      try {
        const screen = await handle(look);
        if (typeof screen === "string") return c.redirect(screen, 303);
        // A page that answers a form has no address from which to refresh.
        const shown = isPost ? { ...screen, live: undefined } : screen;
        return c.html(layout(look, shown), (screen.status ?? 200) as ContentfulStatusCode);
      } catch (error) {
        return fail(c, error, look);
      }
    });
  }

  app.onError((error, c) => fail(c, error));
  return app;
}
