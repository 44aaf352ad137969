import { describe, expect, test } from "vitest";
import { calls, spyTool } from "../support/apps.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";
import { clerk, served, tokenOf, visitor } from "./setup.ts";

async function waiting() {
  const pay = spyTool("pay", { approval: { approvers: ["lead"] } });
  const app = await served(clerk([calls("pay"), "Done."], { tools: [pay] }));
  const { id } = await app.run("clerk", "Go.");
  const [approval] = await app.approvals();
  return {
    app,
    id,
    approval,
    path: `/approvals/${approval.id}`,
    approve: { decision: "approve", digest: approval.digest },
  };
}

test("a session takes a token that may read, leads only to the console, and ends on signing out", async () => {
  const { app, id } = await waiting();
  for (const token of ["", "wrong", "ключ", tokenOf("shop")]) {
    const { login, get } = await visitor(app, token);
    expect([login.status, login.headers.get("set-cookie")]).toEqual([401, null]);
    expect((await get(`/runs/${id}`)).headers.get("location")).toBe(`/agents/login?next=%2Fruns%2F${id}`);
  }
  const { login, get, post } = await visitor(app, tokenOf("lead"));
  expect(login.headers.get("set-cookie")).toMatch(/Path=\/agents; HttpOnly/);
  expect(
    (await post("/login?next=//elsewhere.example", { token: tokenOf("lead") })).headers.get("location"),
  ).toBe("/agents/");
  expect((await get("/")).headers.get("content-security-policy")).toContain("default-src 'none'");
  expect((await get("/runs/nothing")).status).toBe(404);
  await post("/logout");
  expect((await get("/")).status).toBe(303);
});

test("a reader has no controls, and whoever can't approve is told who can", async () => {
  const { app, id, path, approve } = await waiting();
  const [auditor, oncall] = [await visitor(app, tokenOf("auditor")), await visitor(app, tokenOf("oncall"))];
  for (const page of [path, `/runs/${id}`, "/agents/clerk"])
    expect((await auditor.text(page)).split("<main")[1]).not.toMatch(/<form|\/cancel|\/start/);
  for (const action of [`/runs/${id}/cancel`, "/agents/clerk/pause"])
    expect((await auditor.post(action)).status).toBe(403);
  for (const each of [auditor, oncall]) {
    expect(await each.text(path)).toContain("Only <strong>lead</strong> can decide");
    expect((await each.post(path, approve)).status).toBe(403);
  }
  expect(await app.approvals()).toHaveLength(1);
});

test("a form from elsewhere changes nothing", async () => {
  const { app, path, approve } = await waiting();
  const { post } = await visitor(app, tokenOf("lead"));
  for (const headers of [
    {},
    { origin: "null" },
    { origin: "https://elsewhere.example" },
    { "sec-fetch-site": "same-site" },
  ])
    expect((await post(path, approve, headers)).status).toBe(403);
  expect((await post(`/v1${path}/decision`, approve)).status).toBe(401);
  expect((await post(path, approve)).status).toBe(303);
});

test("the page behind an approver's link times the review too", async () => {
  const { app, id, approval, approve } = await waiting();
  const link = app.link(approval, "lead");
  const [, shownAt] = /name="shownAt" value="(\d+)"/.exec(await (await fetch(link)).text());
  await app.advance("5m");
  await fetch(link, { method: "POST", body: new URLSearchParams({ ...approve, shownAt }) });
  const { reviewMs } = (await app.trace(id)).find(({ type }) => type === "approval.decided");
  expect(Math.floor(reviewMs / 60_000)).toBe(5);
});

describe.skipIf(!available("redis-server", "minio"))("on workerd", () => {
  const services = useServices();

  test("the console signs in, and shows a run and the charts", { timeout: 180_000 }, async () => {
    const app = await deployOn(STACKS.workerd, services, "payer.ts", () => ({ text: "All paid." }));
    const { id } = await app.ended(await app.start("payer"));
    const { text } = await visitor({ url: app.url, origin: app.url }, app.env.BELAY_API_TOKEN);
    expect(await text(`/runs/${id}`)).toContain("All paid.");
    expect(await text("/charts")).toContain("of 1 that ended");
    expect(await text("/console.js")).toContain("visibilitychange");
  });
});
