import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import type { Runtime } from "../../runtime.ts";
import { DAY, SECOND } from "../../util/duration.ts";
import { sameSecret, shortDigest } from "../../util/hash.ts";
import { type Approver, signFor } from "./sign.ts";

export const REMEMBER_DAYS = 30;

/** Several people can share a browser, and several apps a host. */
const cookieName = ({ app }: Runtime, { person }: Approver): string =>
  `belay_${shortDigest([app.name, person]).slice(0, 12)}`;

const cookieValue = async (rt: Runtime, approver: Approver, until: number): Promise<string> =>
  `${until}.${await signFor(rt, approver, "browser", [until])}`;

export async function remember(rt: Runtime, c: Context, approver: Approver): Promise<void> {
  const { protocol, pathname } = new URL(`${rt.publicUrl}/approve`);
  const lifeMs = REMEMBER_DAYS * DAY;
  setCookie(c, cookieName(rt, approver), await cookieValue(rt, approver, rt.now() + lifeMs), {
    path: pathname,
    maxAge: lifeMs / SECOND,
    httpOnly: true,
    secure: protocol === "https:",
    // Not Strict: the page that opens from a mail says whether a code will be needed.
    sameSite: "Lax",
  });
}

export async function isRemembered(rt: Runtime, c: Context, approver: Approver): Promise<boolean> {
  const given = getCookie(c, cookieName(rt, approver)) ?? "";
  const until = Number.parseInt(given, 10);
  return until > rt.now() && sameSecret(await cookieValue(rt, approver, until), given);
}

/** SameSite keeps the cookie from another site's form, but not from one on a sibling subdomain. */
export const isFromElsewhere = (c: Context): boolean =>
  ["cross-site", "same-site"].includes(c.req.header("sec-fetch-site") ?? "");
