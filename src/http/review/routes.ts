import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { decide } from "../../approvals/decide.ts";
import type { Mailer } from "../../channels/channel.ts";
import type { Runtime } from "../../runtime.ts";
import { Refusal } from "../../util/refusal.ts";
import { limitBody, REQUEST_LIMIT_MB } from "../body.ts";
import { mailCode, type Pending, redeemCode } from "./code.ts";
import { codePage } from "./code-page.ts";
import { closedPage, decidedPage, refusedPage } from "./end-pages.ts";
import { type Form, readForm } from "./fields.ts";
import { isFromElsewhere, isRemembered, remember } from "./remember.ts";
import { reviewPage } from "./review-page.ts";
import { reviewMsOf } from "./stopwatch.ts";
import { isUndecided, openVisit, requestOf, type Visit } from "./visit.ts";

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

  app.get("/:token", async (c) => show(rt, c, await openVisit(rt, c.req.param("token"))));

  app.post("/:token", limitBody(REQUEST_LIMIT_MB), async (c) => {
    const visit = await openVisit(rt, c.req.param("token"));
    if (visit.review.closed) return show(rt, c, visit);
    if (visit.approver && isFromElsewhere(c))
      throw new Refusal("forbidden", "This form came from another site. Open your link, and decide there.");
    const form = await readForm(c);
    try {
      return await submit(rt, c, visit, form);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // The form comes back as it was filled in, unless the approval has closed meanwhile.
      return show(rt, c, await openVisit(rt, c.req.param("token")), form, error);
    }
  });

  app.onError((error, c) => {
    if (error instanceof Refusal) return c.html(refusedPage(error.message), error.status);
    throw error;
  });
  return app;
}

async function show(
  rt: Runtime,
  c: Context,
  visit: Visit,
  form: Form = {},
  refusal?: Refusal,
): Promise<Response> {
  const { review, approver } = visit;
  if (review.closed) return c.html(closedPage(review.approval, review.closed), 409);
  const needsCode = approver !== undefined && !(await isRemembered(rt, c, approver));
  return c.html(reviewPage(visit, { form, problem: refusal?.message, needsCode }), refusal?.status);
}

async function submit(rt: Runtime, c: Context, visit: Visit, form: Form): Promise<Response> {
  if (await isUndecided(visit, form)) return show(rt, c, visit, form);

  const { person, approver, review } = visit;
  const { approval } = review;
  const request = await requestOf(visit, form);
  // A new code is no decision, even if another tab has had this browser remembered since.
  if (rt.mailer && approver && (form.step === "resend" || !(await isRemembered(rt, c, approver)))) {
    const notYet = await confirm(rt, c, rt.mailer, { approver, approval, request }, form);
    if (notYet) return notYet;
  }
  // The time is added last, since a code is bound to the request.
  const decided = await decide(rt, approval.id, person, { ...request, reviewMs: reviewMsOf(visit.at, form) });
  return c.html(decidedPage(approval, decided, request.except));
}

/** Resolves to the code's page, or to nothing once the right code is given. */
async function confirm(
  rt: Runtime,
  c: Context,
  mailer: Mailer,
  pending: Pending,
  form: Form,
): Promise<Response | undefined> {
  const { ticket, code = "", step } = form;
  try {
    if (!ticket || step === "resend")
      return c.html(codePage(pending, { ...form, ticket: await mailCode(rt, mailer, pending) }), 202);
    await redeemCode(rt, pending, ticket, code);
  } catch (error) {
    if (!(error instanceof Refusal && ticket)) throw error;
    return c.html(codePage(pending, form, error.message), error.status);
  }
  await remember(rt, c, pending.approver);
  return undefined;
}
