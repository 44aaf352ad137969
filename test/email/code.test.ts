import { expect, test } from "vitest";
import { startResend } from "../support/resend.ts";
import { codeIn, formClient, linkIn, mailAbout, mailingApp } from "./setup.ts";

const wrong = (code) => String((Number(code) + 1) % 1e6).padStart(6, "0");

async function waiting(options = {}) {
  const resend = await startResend();
  const app = await mailingApp(resend, options);
  const { run, approval } = await app.go();
  const mail = await mailAbout(resend, /^Approve/);
  const codes = () => resend.mails.map(codeIn).filter(Boolean);
  /** Opens a link, by default with no cookie. */
  async function browser({ of = approval, person = "lead", cookie = "" } = {}) {
    const fetch = (link, init) => app.fetch(link.replace(/^.*(?=\/approve\/)/, ""), init);
    const client = Object.assign(formClient(fetch, app.link(of, person)), { cookie });
    await client.open();
    return client;
  }
  async function asking(decision = "approve") {
    const client = await browser();
    const { status } = await client.submit({ decision });
    return Object.assign(client, { status, code: codes().at(-1) });
  }
  return { app, resend, run, approval, mail, codes, browser, asking };
}

test("a mail scanner fetches every link and submits every form: nothing is decided", async () => {
  const { app, run, approval, mail, codes, asking } = await waiting();
  const links = [linkIn(mail), ...[...mail.html.matchAll(/href="(.*?)"/g)].map(([, href]) => href)];
  for (const method of ["HEAD", "GET"]) {
    const replies = await Promise.all(links.map((link) => app.fetch(link, { method })));
    // The last is the console's, which sends it to sign in.
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 303]);
  }
  expect(codes()).toEqual([]);

  async function pressEverything({ html }, hidden, depth) {
    for (const [, name, value] of depth > 0 ? html.matchAll(/<button.*? name="(.*?)" value="(.*?)"/g) : []) {
      const scanner = Object.assign(formClient(app.fetch, links[0]), { hidden });
      await pressEverything(await scanner.submit({ code: "test", [name]: value }), scanner.hidden, depth - 1);
    }
  }
  const scanner = formClient(app.fetch, links[0]);
  await pressEverything(await scanner.open(), scanner.hidden, 3);
  expect(await app.approvals()).toEqual([approval]);
  expect(app.send.spy).not.toHaveBeenCalled();
  expect(codes()).toHaveLength(6);

  await app.advance("15m");
  const lead = await asking();
  expect((await lead.submit({ code: lead.code })).status).toBe(200);
  expect((await app.settled(run.id)).report.done).toMatchObject([{ approvedBy: ["lead"] }]);
});

test("a code confirms only the decision of the browser that asked for it", async () => {
  const { app, asking, approval } = await waiting();
  const [lead, other] = [await asking("deny"), await asking("approve")];
  expect((await other.submit({ code: lead.code })).status).toBe(403);
  expect((await lead.submit({ code: other.code })).status).toBe(403);
  for (let tries = 0; tries < 6; tries++) await other.submit({ code: wrong(other.code) });
  expect((await lead.submit({ code: lead.code, decision: "approve" })).status).toBe(403);
  expect(await app.approvals()).toEqual([approval]);
  const spaced = ` ${lead.code.slice(0, 3)} ${lead.code.slice(3)}`;
  expect((await lead.submit({ code: spaced, decision: "deny" })).html).toContain("<h1>Denied");
});

test("fifty parallel guesses get five tries", async () => {
  const { asking } = await waiting();
  const client = await asking();
  const pages = await Promise.all(
    Array.from({ length: 50 }, () => client.submit({ code: wrong(client.code) })),
  );
  expect(pages.filter(({ html }) => html.includes("That is not the code"))).toHaveLength(5);
  expect((await client.submit({ code: client.code })).html).toContain("tried too often");
});

test("a link gets six codes at once and twenty in a day, and then more", async () => {
  const { app, asking, codes } = await waiting();
  const mailed = [];
  for (const pause of ["15m", "15m", "15m", "15m", "1d", "1s"]) {
    await Promise.all(Array.from({ length: 10 }, () => asking()));
    mailed.push(codes().length);
    await app.advance(pause);
  }
  expect(mailed).toEqual([6, 12, 18, 20, 20, 26]);
});

test("a code lasts ten minutes and works once", async () => {
  const { app, asking, codes } = await waiting({
    send: { approval: { approvers: ["lead", "intern"], quorum: 2 } },
  });
  const client = await asking();
  await app.advance("10m");
  expect((await client.submit({ code: client.code })).html).toContain("has expired");
  await client.submit({ step: "resend" });
  const pages = await Promise.all([1, 2, 3].map(() => client.submit({ code: codes().at(-1) })));
  expect(pages.map(({ status }) => status).sort()).toEqual([200, 403, 403]);
  expect(pages.filter(({ setCookie }) => setCookie)).toHaveLength(1);
});

test("a browser is remembered for one person at one address, for 30 days, and not for other sites", async () => {
  const { app, asking, browser } = await waiting({
    env: { BELAY_PUBLIC_URL: "https://shop.example/agents" },
    send: { approval: { approvers: ["lead", "boss"] } },
  });
  const first = await asking();
  const { setCookie } = await first.submit({ code: first.code });
  expect(setCookie.split("; ").slice(1).sort()).toEqual([
    "HttpOnly",
    "Max-Age=2592000",
    "Path=/agents/approve",
    "SameSite=Lax",
    "Secure",
  ]);
  async function statusOfNext({ person = "lead", cookie = first.cookie, site = "same-origin" } = {}) {
    const client = await browser({ of: (await app.go()).approval, person, cookie });
    return (await client.submit({ decision: "approve" }, { "sec-fetch-site": site })).status;
  }
  const [DECIDED, ASKED_FOR_CODE] = [200, 202];

  expect(await statusOfNext({ person: "boss" })).toBe(ASKED_FOR_CODE);
  expect(await statusOfNext({ cookie: first.cookie.replace("=1", "=2") })).toBe(ASKED_FOR_CODE);
  for (const site of ["cross-site", "same-site"]) expect(await statusOfNext({ site })).toBe(403);
  app.people.lead.email = "new@shop.example";
  expect(await statusOfNext()).toBe(ASKED_FOR_CODE);
  app.people.lead.email = "lead@shop.example";
  await app.advance("29d");
  expect(await statusOfNext()).toBe(DECIDED);
  await app.advance("1d");
  expect(await statusOfNext()).toBe(ASKED_FOR_CODE);
});

test("someone without an address decides by the link alone", async () => {
  const { browser, codes } = await waiting({ send: { approval: { approvers: ["lead", "intern"] } } });
  const intern = await browser({ person: "intern" });
  expect((await intern.submit({ decision: "approve" })).html).toContain("<h1>Approved");
  expect(codes()).toEqual([]);
});
