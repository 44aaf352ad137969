import { expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";

async function waiting() {
  const send = spyTool("send", { approval: { approvers: ["lead"] } });
  const app = await clerk({ tools: [send], script: [calls(["send", { to: "ann" }]), "Done."] });
  const run = await app.go();
  const [approval] = await app.approvals();
  const submit = (link, fields = {}) =>
    app.fetch(link, {
      method: "POST",
      body: new URLSearchParams({ decision: "approve", digest: approval.digest, ...fields }),
    });
  return { app, send, run, approval, submit, link: app.link(approval, "lead") };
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
