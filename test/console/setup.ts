import { agent, defineApp } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { press, serveForTest } from "../support/browser.ts";

export const tokenOf = (name) => `${name}-0123456789abcdef`;
const ROLES = { lead: "operate", oncall: "operate", auditor: "read", shop: "start" };
const tokens = Object.fromEntries(
  Object.entries(ROLES).map(([name, role]) => [name, { role, secret: tokenOf(name) }]),
);

export const clerk = (script, options = {}) =>
  agent({
    name: "clerk",
    instructions: "Help.",
    model: scriptedModel(script, { price: { input: 5, output: 30 } }),
    ...options,
  });

/** An app that is served under /agents, as behind a proxy, so that any link without that path breaks. */
export async function served(...agents) {
  const origin = await serveForTest(async (request) => {
    const { pathname, search } = new URL(request.url);
    if (!pathname.startsWith("/agents/")) return new Response(null, { status: 502 });
    const { method, headers } = request;
    return app.fetch(pathname.slice("/agents".length) + search, {
      method,
      headers,
      body: request.body && (await request.text()),
    });
  });
  const url = `${origin}/agents`;
  const app = await testApp(defineApp({ agents, tokens, people: { lead: {} }, review: { usdPerHour: 60 } }), {
    env: { BELAY_PUBLIC_URL: url },
  });
  onTestFinished(app.close);
  return { ...app, url, origin };
}

/** Posts forms and gets pages as a browser would, once signed in. */
export async function visitor({ url, origin }, token) {
  let cookie = "";
  const post = (path, form = {}, headers = { origin }) =>
    fetch(`${url}${path}`, {
      method: "POST",
      redirect: "manual",
      headers: { cookie, ...headers },
      body: new URLSearchParams(form),
    });
  const get = (path) => fetch(`${url}${path}`, { redirect: "manual", headers: { cookie } });
  const login = await post("/login", { token });
  cookie = login.headers.get("set-cookie")?.split(";")[0] ?? "";
  return { login, post, get, text: async (path) => (await get(path)).text() };
}

/** Signs in at `path`. The test fails on any error in the browser's console, and on a page wider than a phone. */
export async function signIn(page, { url }, name, path = "/") {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  onTestFinished(() => expect(errors).toEqual([]));
  const fits = async () => expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  async function open(target) {
    await press(page, target);
    await fits();
  }
  await page.goto(`${url}${path}`);
  await page.getByLabel("Token").fill(tokenOf(name));
  await open("Sign in");
  return {
    press: open,
    follow: (name) => open(page.getByRole("link", { name }).first()),
    text: (selector) => page.locator(selector).first().innerText(),
    goto: (to) => page.goto(`${url}${to}`).then(fits),
  };
}
