import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { mayDecide } from "../approvals/approvers.ts";
import { decide, decisionRequest } from "../approvals/decide.ts";
import { type Grant, readToken } from "../approvals/links.ts";
import { findOpenApproval } from "../approvals/open.ts";
import { reviewOf } from "../approvals/view.ts";
import type { Runtime } from "../runtime.ts";
import { bodyJson, bodyText } from "../util/body.ts";
import { Refusal } from "../util/refusal.ts";
import { checkRequest, limitBody, REQUEST_LIMIT_MB } from "./body.ts";
import { type Draft, decidedPage, refusedPage, reviewPage } from "./review-page.ts";

/** The page behind a person's link. Looking changes nothing; only its form decides. */
export function reviewRoutes(rt: Runtime): Hono {
  const app = new Hono();

  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: ["'none'"],
        styleSrc: ["'unsafe-inline'"],
        formAction: ["'self'"],
        frameAncestors: ["'none'"],
      },
      strictTransportSecurity: false,
    }),
    (c, next) => {
      c.header("cache-control", "no-store");
      c.header("x-robots-tag", "noindex");
      return next();
    },
  );

  app.get("/:token", async (c) => c.html(await show(rt, grantOf(rt, c))));

  app.post("/:token", limitBody(REQUEST_LIMIT_MB), async (c) => {
    const grant = grantOf(rt, c);
    const form = Object.fromEntries(new URLSearchParams(bodyText(await c.req.arrayBuffer())));
    const { decision, digest, note, input } = form;
    try {
      const edited = decision === "approve" && input !== undefined ? bodyJson(input, "The edit") : undefined;
      const request = checkRequest(decisionRequest, { decision, digest, note, input: edited });
      return c.html(decidedPage(await decide(rt, grant.approvalId, grant.person, request)));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // The form comes back as it was filled in, if the approval is still open.
      return c.html(await show(rt, grant, { problem: error.message, input, note }), error.status);
    }
  });

  app.onError((error, c) => {
    if (error instanceof Refusal) return c.html(refusedPage(error), error.status);
    throw error;
  });
  return app;
}

function grantOf(rt: Runtime, c: Context): Grant {
  const grant = readToken(rt.secret, c.req.param("token") ?? "");
  if (!grant) throw new Refusal("forbidden", "This link is not valid. Check that it was copied whole.");
  return grant;
}

async function show(rt: Runtime, { approvalId, person }: Grant, draft?: Draft): Promise<string> {
  const open = await findOpenApproval(rt, approvalId);
  if (!mayDecide(rt.app, open.approval, person))
    throw new Refusal("forbidden", "You are not among those who can decide this.");
  return reviewPage(reviewOf(rt, open.run.state, open.approval), person, draft);
}
