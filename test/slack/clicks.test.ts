import { describe, expect, test } from "vitest";
import { clerk, eventually } from "../support/apps.ts";
import { buttonsOf, textOf } from "../support/slack-blocks.ts";
import { AUDITOR, BYSTANDER, closes, FINANCE, LEAD, refunding } from "./setup.ts";

async function waiting(options = {}) {
  const app = await refunding(options);
  const { id } = await app.go();
  const [card] = await app.posts();
  const [approval] = await app.approvals();
  const decisions = async () => (await app.trace(id)).filter(({ type }) => type === "approval.decided");
  return { ...app, id, card, approval, decisions };
}

const submit = (app, link, decision) =>
  app.fetch(link, { method: "POST", body: new URLSearchParams({ decision, digest: app.approval.digest }) });

test("without Slack, the route is closed", async () => {
  const app = await clerk({});
  expect((await app.fetch("/slack", { method: "POST", body: "payload={}" })).status).toBe(404);
});

test("a click that is unsigned, changed or old decides nothing", async () => {
  const app = await waiting();
  const request = app.slack.clickRequest(app.card, "Approve", BYSTANDER);
  app.slack.now = () => Date.now() - 6 * 60_000;
  for (const forged of [
    { ...app.slack.clickRequest(app.card, "Approve", LEAD), headers: {} },
    { ...request, body: request.body.replace(BYSTANDER, LEAD) },
    app.slack.clickRequest(app.card, "Approve", LEAD),
  ])
    expect((await app.fetch("/slack", forged)).status).toBe(401);
  expect(await app.decisions()).toEqual([]);
});

test("a click counts only for the digest of the card that was seen", async () => {
  const app = await waiting();
  const other = JSON.parse(JSON.stringify(app.card).replace(app.approval.digest, "0".repeat(64)));
  expect(textOf(await app.press(other, "Approve", LEAD))).toContain("digest");
  expect(await app.decisions()).toEqual([]);
});

test("a bystander gets neither a decision nor a link, and is told so privately", async () => {
  const app = await waiting({ rule: { approvers: ["lead", "auditor"] } });
  for (const label of ["Approve", "Deny", "Review"])
    expect(textOf(await app.press(app.card, label, BYSTANDER))).toBe("Only lead, auditor can decide this.");
  expect(JSON.stringify(app.slack.calls)).not.toContain("/approve/");
  expect(await app.decisions()).toEqual([]);
});

test("an approver who is known only by email must be a real, current member", async () => {
  const app = await waiting({ rule: { approvers: ["lead", "auditor"] } });
  const profile = { email: "auditor@shop.example" };
  const impostors = [
    { deleted: true },
    { is_bot: true },
    { is_stranger: true },
    { is_invited_user: true },
    { is_email_confirmed: false },
    { team_id: "T0ELSEWHERE" },
    { profile: { email: "lead@shop.example" } },
    { profile: {} },
  ].map((flags, index) => ({ id: `U0OTHER${index}`, profile, ...flags }));
  app.slack.workspace.members.push(...impostors);
  for (const { id } of impostors) expect(textOf(await app.press(app.card, "Approve", id))).toMatch(/^Only /);

  app.slack.before = ({ method }) => (method === "users.info" ? { status: 503 } : undefined);
  expect(textOf(await app.press(app.card, "Approve", AUDITOR))).toContain("try again");
  expect(await app.decisions()).toEqual([]);

  app.slack.before = () => undefined;
  await app.slack.click(app.card, "Approve", AUDITOR);
  await closes(app.card, "It was approved by auditor.");
});

test("a click is acknowledged while Slack's API is still answering, and counts afterwards", async () => {
  const app = await waiting({ rule: { approvers: ["auditor"] } });
  const lookUp = Promise.withResolvers();
  app.slack.before = ({ method }) => (method === "users.info" ? lookUp.promise : undefined);
  expect((await app.slack.click(app.card, "Approve", AUDITOR)).status).toBe(200);
  expect(await app.decisions()).toEqual([]);
  lookUp.resolve();
  await closes(app.card, "It was approved by auditor.");
});

test("in a quorum, a person who clicks and uses their link counts once", async () => {
  const app = await waiting({ rule: { approvers: ["lead", "finance"], quorum: 2 } });
  expect(textOf(app.card)).toContain("Needs 2 approvals. So far: nobody");
  const offer = await app.press(app.card, "Review", LEAD);
  const [{ url, text: label }] = buttonsOf(offer);
  expect(url).toBe(app.link(app.approval, "lead"));
  expect(offer.text + textOf(offer) + JSON.stringify([app.slack.posts(), app.logs])).not.toContain(
    "/approve/",
  );
  // Slack also reports a press of a button that only opens a link.
  expect((await app.slack.click(offer, label.text, LEAD)).status).toBe(200);

  expect(textOf(await app.press(app.card, "Approve", LEAD))).toContain("needs someone else's");
  expect((await submit(app, url, "approve")).status).toBe(409);
  expect(textOf(await app.press(app.card, "Approve", LEAD))).toBe("You have already approved this.");
  await eventually(() => expect(textOf(app.card)).toContain(`So far: @${LEAD}`));
  expect(app.refund.spy).not.toHaveBeenCalled();

  await app.slack.click(app.card, "Approve", FINANCE);
  await closes(app.card, "It was approved by lead and finance.");
  await app.ended(app.id);
  expect(app.refund.spy).toHaveBeenCalledOnce();
});

test.each([0, 1, 3])("fifty conflicting decisions at once give one result (order %i)", async (offset) => {
  const app = await waiting({ rule: { approvers: ["lead", "finance", "operator"] } });
  const { id, digest } = app.approval;
  const seen = structuredClone(app.card);
  const ways = [
    (decision) => app.slack.click(seen, decision === "approve" ? "Approve" : "Deny", LEAD),
    (decision) => submit(app, app.link(app.approval, "finance"), decision),
    (decision) => app.api(`/v1/approvals/${id}/decision`, { decision, digest }),
  ];
  const turns = Array.from({ length: 50 }, (_, index) => index + offset);
  const replies = await Promise.all(turns.map((turn) => ways[turn % 3](turn % 2 ? "deny" : "approve")));
  await app.ended(app.id);

  const [winner, ...others] = await app.decisions();
  expect(others).toEqual([]);
  expect(app.refund.spy).toHaveBeenCalledTimes(winner.decision === "approve" ? 1 : 0);
  await closes(app.card, `It was ${winner.decision === "approve" ? "approved" : "denied"} by ${winner.by}.`);
  const refusedOverHttp = replies.filter(({ status }) => status === 409).length;
  await eventually(() => expect(refusedOverHttp + app.slack.workspace.ephemeral.length).toBe(49));
});

describe("someone who is listed once by Slack id and once by email", () => {
  const members = [
    { id: LEAD, real_name: "Lead" },
    { id: FINANCE, profile: { email: "Auditor@shop.example" } },
  ];
  const rule = { approvers: ["finance", "auditor", "lead"], quorum: 2 };

  test.each([
    ["finance", "auditor"],
    ["auditor", "finance"],
  ])("counts once in a quorum, as %s and then %s", async (first, second) => {
    const app = await waiting({ rule, workspace: { members } });
    await app.decide(app.approval, "approve", { by: first });
    const again = await submit(app, app.link(app.approval, second), "approve");
    expect([again.status, await again.text()]).toEqual([409, expect.stringContaining(`as ${first}`)]);
    expect((await app.decide(app.approval, "approve", { by: "lead" })).status).toBe("decided");
  });

  test("is not counted twice while Slack is down", async () => {
    const app = await waiting({ rule, workspace: { members } });
    await app.decide(app.approval, "approve", { by: "finance" });
    app.slack.before = () => "down";
    await expect(app.decide(app.approval, "approve", { by: "auditor" })).rejects.toMatchObject({
      status: 503,
    });
  });

  test("does not approve what they asked for", async () => {
    const app = await refunding({ rule: { ...rule, quorum: 1, notRequester: true }, workspace: { members } });
    const asked = await app.api("/v1/runs", { agent: "clerk", input: "Go.", requester: { slack: FINANCE } });
    await app.settled((await asked.json()).id);
    const [approval] = await app.approvals();
    await expect(app.decide(approval, "approve", { by: "auditor" })).rejects.toMatchObject({ status: 403 });
  });
});
