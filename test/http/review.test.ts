import { expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, spyTool } from "../support/apps.ts";

async function waiting(options = {}, input = { to: "ann" }) {
  const send = spyTool("send", { approval: { approvers: ["lead"] }, ...options });
  const app = await clerk({
    tools: [send],
    script: [calls(["send", input]), "Done."],
    budget: { perStep: { outputTokens: 100_000 } },
  });
  const run = await app.go();
  const [approval] = await app.approvals();
  const submit = (link, fields = {}) =>
    app.fetch(link, {
      method: "POST",
      body: new URLSearchParams({ decision: "approve", digest: approval.digest, ...fields }),
    });
  const link = app.link(approval, "lead");
  return { app, send, run, approval, submit, link, look: async () => (await app.fetch(link)).text() };
}

test("looking at a link decides nothing, and the page keeps the link to itself", async () => {
  const { app, link, approval } = await waiting();
  for (const method of ["GET", "HEAD"]) {
    const response = await app.fetch(`${link}?decision=approve&digest=${approval.digest}`, { method });
    expect(response.status).toBe(200);
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "cache-control": "no-store",
      "referrer-policy": "no-referrer",
      "content-security-policy": expect.stringContaining("frame-ancestors 'none'"),
    });
  }
  expect(await app.approvals()).toEqual([approval]);
});

test("a forged link is refused", async () => {
  const { app, link, approval, submit } = await waiting();
  const other = await waiting();
  const forged = [
    app.link(approval, "intern"),
    app.link(approval, "intern").replace(".intern.", ".lead."),
    other.app.link(approval, "lead"),
    link.replace("_1.", "_2."),
    link.slice(0, -1),
    `${link}.x`,
    "/approve/%00",
  ];
  for (const each of forged)
    expect([(await app.fetch(each)).status, (await submit(each)).status]).toEqual([403, 403]);
  expect(await app.approvals()).toEqual([approval]);
});

test("a link works once", async () => {
  const { app, link, submit, run, send } = await waiting();
  expect((await submit(link)).status).toBe(200);
  expect((await submit(link)).status).toBe(409);
  await app.settled(run.id);
  expect((await app.fetch(link)).status).toBe(409);
  expect(send.spy).toHaveBeenCalledOnce();
});

test("an expired link is refused", async () => {
  const { app, link, submit, send } = await waiting();
  await app.advance("3d");
  expect([(await app.fetch(link)).status, (await submit(link)).status]).toEqual([409, 409]);
  expect(send.spy).not.toHaveBeenCalled();
});

test("a form that is incomplete or too large decides nothing", async () => {
  const { app, link, submit, approval } = await waiting();
  expect((await app.fetch(link, { method: "POST" })).status).toBe(400);
  expect((await submit(link, { digest: "0" })).status).toBe(409);
  expect((await submit(link, { input: "" })).status).toBe(400);
  expect((await submit(link, { note: "x".repeat(2_000_000) })).status).toBe(413);
  expect(await app.approvals()).toEqual([approval]);
});

test("a field that the tool no longer has is refused, not passed over", async () => {
  const { app, link, submit, approval } = await waiting({ input: z.object({ to: z.string() }) });
  expect((await submit(link, { "arg-0123456789ab": "bo" })).status).toBe(400);
  expect(await app.approvals()).toEqual([approval]);
});

test("arguments that the schema does not name are edited as JSON", async () => {
  const { app, link, submit, run, send, look } = await waiting();
  expect(await look()).toContain('name="input"');
  await submit(link, { input: '{"to": "bo", "cc": "cy"}' });
  await app.settled(run.id);
  expect(send.inputs()).toEqual([{ to: "bo", cc: "cy" }]);
});

test("arguments too large for a form are shown whole, and not sent back", async () => {
  const to = "ü".repeat(110_000);
  const page = await (await waiting({}, { to })).look();
  expect(page.split(to)).toHaveLength(2);
  expect(page).toContain("can't be changed on this page");
});

test("shows what the schema makes of the arguments, and the votes", async () => {
  const { link, submit, look } = await waiting({
    input: z.object({ to: z.string().transform((name) => `${name}@shop.example`) }),
    approval: { approvers: ["lead", "finance"], quorum: 2 },
  });
  expect(await (await submit(link)).text()).toContain("needs someone else");
  expect(await look()).toMatch(/receives as.*ann@shop\.example.*You have approved this.*so far by: lead/s);
});

test("a diff marks the changed lines, and one that would take too long shows both versions", async () => {
  const lines = (word, count) => Array.from({ length: count }, (_, index) => `${word} ${index}\n`).join("");
  const pageOf = async (before, after) => (await waiting({ preview: () => ({ before, after }) })).look();
  expect(await pageOf(`${lines("a", 20)}old\n`, `${lines("a", 20)}<new>\n`)).toMatch(
    /14 unchanged lines.*a 10.*<del>old<\/del><ins>&lt;new&gt;<\/ins>/s,
  );
  expect(await pageOf(lines("a", 9000), lines("b", 9000))).toMatch(/too many changes.*a 8999.*b 8999/s);
});
