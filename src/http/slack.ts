import { type Context, Hono } from "hono";
import { click, handleClick } from "../channels/slack/click.ts";
import type { Runtime } from "../runtime.ts";
import { slack as slackSender } from "../triggers/slack.ts";
import { bodyJson, bodyText } from "../util/body.ts";
import { SECOND } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { withTimeout } from "../util/time.ts";
import { limitBody, REQUEST_LIMIT_MB } from "./body.ts";

/** Slack shows the clicker an error after three seconds, which include the way here and back. */
const ACKNOWLEDGE_WITHIN_MS = 2 * SECOND;

/** Where Slack sends clicks. Without Slack set up, there is no such route. */
export function slackRoutes(rt: Runtime): Hono {
  const app = new Hono();
  const { slack } = rt;
  if (!slack) return app;

  return app.post("/", limitBody(REQUEST_LIMIT_MB), async (c) => {
    const body = new Uint8Array(await c.req.arrayBuffer());
    const verdict = await slackSender.verify(
      { headers: c.req.raw.headers, body },
      slack.signingSecret,
      rt.now(),
    );
    if (verdict !== true) throw new Refusal("unauthorized", verdict);
    const payload = new URLSearchParams(bodyText(body)).get("payload");
    const clicked = click.safeParse(payload && bodyJson(payload, "The payload")).data;
    if (clicked) {
      const work = handleClick(rt, slack, clicked);
      outliveReply(c, work);
      // Slack never sends a click again, so the reply waits for as long as it can. The work goes on after it.
      await withTimeout(ACKNOWLEDGE_WITHIN_MS, () => work).catch(() => {});
    }
    return c.body(null, 200);
  });
}

/** A Worker drops what is under way when it replies, unless it is told of it. */
function outliveReply(c: Context, work: Promise<void>): void {
  try {
    c.executionCtx.waitUntil(work);
  } catch {
    // Node has no such context, and needs none.
  }
}
