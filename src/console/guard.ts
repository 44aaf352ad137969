import type { MiddlewareHandler } from "hono";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  // With "no-referrer", a browser sends its forms with the origin "null".
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex",
  "cache-control": "no-store",
};

export const pageHeaders: MiddlewareHandler = (c, next) => {
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  return next();
};

/** Takes a form only if the browser says that it is the console's own. Over plain HTTP it says so by Origin alone. */
export const checkOrigin =
  ({ publicUrl }: Runtime): MiddlewareHandler =>
  (c, next) => {
    const site = c.req.header("sec-fetch-site");
    const isOwn = site
      ? site === "same-origin"
      : [publicUrl, c.req.url].some((url) => new URL(url).origin === c.req.header("origin"));
    if (c.req.method === "POST" && !isOwn)
      throw new Refusal("forbidden", "This form did not come from the console, so nothing was changed.");
    return next();
  };
