import { type Context, Hono } from "hono";
import { consoleRoutes } from "../console/routes.ts";
import { asKept } from "../records/redaction.ts";
import type { Runtime } from "../runtime.ts";
import { StorageError } from "../storage/store.ts";
import { hookRoutes } from "../triggers/routes.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError } from "../util/text.ts";
import { apiRoutes } from "./api/index.ts";
import { reviewRoutes } from "./review/routes.ts";
import { slackRoutes } from "./slack.ts";

/** Every route but Inngest's. Each but /healthz asks for a credential of its own kind. */
export function routes(rt: Runtime, apiToken: string): Hono {
  const app = new Hono();

  app.get("/healthz", async (c) => {
    await rt.store.read({ values: ["healthz"] });
    return c.json({ ok: true });
  });

  app.route("/hooks", hookRoutes(rt));

  app.route("/v1", apiRoutes(rt, apiToken));
  app.route("/approve", reviewRoutes(rt));
  app.route("/slack", slackRoutes(rt));
  app.route(
    "/",
    consoleRoutes(rt, async (request) => app.fetch(request)),
  );

  app.notFound((c) =>
    refuse(c, new Refusal("not_found", "There is nothing at this address for this method.")),
  );
  app.onError((error, c) => {
    if (error instanceof Refusal) return refuse(c, error);
    // The path stays out of the log, since a review page's path is its link.
    rt.log("error", "A request failed.", {
      method: c.req.method,
      cause: describeError(error, asKept({ rt })),
      stack: error.stack,
    });
    if (error instanceof StorageError) {
      c.header("retry-after", "5");
      return refuse(c, new Refusal("unavailable", "Storage can't be reached. Try again."));
    }
    return c.json(
      { error: { code: "internal", message: "The app failed on this request. Its log has the cause." } },
      500,
    );
  });
  return app;
}

const refuse = (c: Context, { code, message, status }: Refusal): Response =>
  c.json({ error: { code, message } }, status);
