import type { Context } from "hono";
import { deleteCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import { SetupError } from "../definitions/setup-error.ts";
import { OPERATOR } from "../people/identity.ts";
import type { Actor } from "../people/tokens.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { newCommit } from "../storage/store.ts";
import { HOUR, SECOND } from "../util/duration.ts";
import { digestOf } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";

/** Another site can't have a browser send this, and so can't act with its cookie. */
export const CONSOLE_HEADER = "x-belay-console";
const SESSION_MS = 12 * HOUR;

/** Those who hold the app's tokens, by each token's digest, so that the time of a look-up says nothing of it. */
export type Holders = Map<string, Actor>;

export function holdersOf({ app, secret }: Runtime, apiToken: string): Holders {
  const holders: Holders = new Map([[digestOf(apiToken), { name: OPERATOR, role: "operate" }]]);
  for (const [name, { role, secret: tokens }] of Object.entries(app.tokens)) {
    for (const token of new Set(tokens)) {
      if (token === secret || holders.has(digestOf(token)))
        throw new SetupError(
          `The token "${name}" is the same as another, or as BELAY_SECRET. Give it its own.`,
        );
      holders.set(digestOf(token), { name, role });
    }
  }
  return holders;
}

const bearerOf = (c: Context): string | undefined =>
  /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];

export async function authenticate(rt: Runtime, holders: Holders, c: Context): Promise<Actor> {
  const bearer = bearerOf(c);
  const actor = holders.get(bearer === undefined ? await tokenOfSession(rt, c) : digestOf(bearer));
  if (actor) return actor;
  c.header("www-authenticate", "Bearer");
  throw new Refusal("unauthorized", "Send the API token: Authorization: Bearer <BELAY_API_TOKEN>.");
}

/** Browsers do not keep cookies apart by port, and two apps can share a host. */
const cookieName = ({ publicUrl, app }: Runtime): string =>
  `belay-${digestOf([publicUrl, app.name]).slice(0, 8)}`;
const cookiePath = ({ publicUrl }: Runtime): string => new URL(publicUrl).pathname;

async function sessionOf(rt: Runtime, c: Context): Promise<string | undefined> {
  return (await getSignedCookie(c, rt.secret, cookieName(rt))) || undefined;
}

/** A session stands for the token that opened it, and so ends when that is changed. */
async function tokenOfSession(rt: Runtime, c: Context): Promise<string> {
  const session = (c.req.method === "GET" || c.req.header(CONSOLE_HEADER)) && (await sessionOf(rt, c));
  return (session && (await rt.store.read({ values: [keys.session(session)] })).values[0]) || "";
}

export async function openSession(rt: Runtime, c: Context): Promise<void> {
  const token = bearerOf(c);
  if (!token) throw new Refusal("unauthorized", "Signing in takes a token: Authorization: Bearer <token>.");
  const session = crypto.randomUUID();
  await rt.store.commit(
    newCommit([{ op: "set", key: keys.session(session), value: digestOf(token), ttlMs: SESSION_MS }]),
  );
  await setSignedCookie(c, cookieName(rt), session, rt.secret, {
    httpOnly: true,
    // Not Strict: a link to a run, in a mail or a chat, must open it.
    sameSite: "Lax",
    secure: rt.publicUrl.startsWith("https:"),
    path: cookiePath(rt),
    maxAge: SESSION_MS / SECOND,
  });
}

export async function closeSession(rt: Runtime, c: Context): Promise<void> {
  const session = await sessionOf(rt, c);
  if (session) await rt.store.commit(newCommit([{ op: "delete", key: keys.session(session) }]));
  deleteCookie(c, cookieName(rt), { path: cookiePath(rt) });
}
