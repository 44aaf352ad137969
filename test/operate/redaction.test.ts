import { workflow } from "belay-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { entryRedactor } from "../../src/records/redaction.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, refusal, scripted } from "./setup.ts";

const ADDRESS = "ada@example.com";
const mask = (text) => text.replaceAll(/\w+@[\w.]+/g, "[email]");

async function decided(app, decision = "approve", options = {}) {
  const approval = await eventually(
    async () => (await app.approvals())[0] ?? Promise.reject(new Error("None.")),
  );
  await app.decide(approval, decision, options);
  return approval;
}

/** All that the API gives of a run once it is sealed, which a dismissal waits for. */
async function kept(app, id, approval) {
  await app.ended(id);
  return JSON.stringify([
    await app.ask("POST /runs/:id/dismiss", { id }),
    await app.trace(id),
    await app.ask("GET /runs/:id/record", { id }),
    await app.ask("GET /runs/:id/timeline", { id }),
    await app.ask("GET /approvals/:id", { id: approval.id }),
    await app.ask("GET /search"),
  ]);
}

describe.each([
  ["masks addresses", mask],
  ["takes every letter and digit", (text) => text.replace(/\w/g, "*")],
  ["throws", (text) => JSON.parse(`{${text}`)],
])("after a redact that %s", (_, redact) => {
  test("a workflow's record opens, with no address in a key, a step's name or a preview", async () => {
    const mail = spyTool("mail", { preview: ({ to }) => `Write to ${to}` });
    const run = async (_input, step) => {
      await step.run(`look up ${ADDRESS}`, () => ({ [ADDRESS]: 1 }));
      await step.each("all", [ADDRESS, "bo@example.com"], { key: (to) => to }, (to, step) =>
        step.tool(mail, { to }),
      );
      return { [ADDRESS]: "sent" };
    };
    const app = await operated(workflow({ name: "job", tools: [mail], run }), { redact });
    const { id } = await app.go({});
    const record = await kept(app, id, await decided(app));
    expect(record).not.toContain("ada@");
    expect((await app.ended(id)).report).toMatchObject({
      done: [{ tool: "mail" }, {}],
      items: [{ done: 2 }],
    });
  });

  test("the record of a run that was granted more budget opens", async () => {
    const look = spyTool("look", { effect: "read" });
    const budget = { turns: 1, ask: true };
    const app = await operated(scripted([calls("look"), "Done."], { tools: [look], budget }), { redact });
    const { id } = await app.go(ADDRESS);
    expect(await kept(app, id, await decided(app))).not.toContain("ada@");
    expect((await app.ended(id)).budget.turns).toBe(2);
  });
});

test("an outside agent's titles and a capability's values are redacted, and a file's name means nothing", () => {
  const redactEntry = entryRedactor({ app: { redact: mask } });
  const event = { kind: "tool", id: "1", title: `mail ${ADDRESS}`, status: "started" };
  const files = { native: { key: "k", sha256: "s", bytes: 1, type: "text/plain" } };
  const changes = (address) => ({ files, state: { plan: { value: { [address]: [address] }, shown: true } } });
  expect(redactEntry({ type: "outside.reported", event }).event.title).toBe("mail [email]");
  expect(redactEntry({ type: "hook.ran", changes: changes(ADDRESS) }).changes).toEqual(changes("[email]"));
});

describe("a lesson", () => {
  const support = scripted([calls(["mail", { to: ADDRESS }]), calls("pay"), "Done."], {
    tools: [spyTool("mail"), spyTool("pay")],
    context: z.object({ account: z.string() }),
    lessons: { customer: ({ account }) => account },
  });

  test("that is drafted from an open run is redacted, since it outlasts the run", async () => {
    const app = await operated(support, { redact: mask });
    const { id: runId } = await app.go("Go.", { account: "ada" });
    await decided(app, "deny");
    const { text } = await app.ask("POST /lessons", { body: { runId, scope: "agent" } });
    expect(text).toBe('Do not call mail with {"to":"[email]"}.');
  });

  test("is not given to whichever customer a redacted context seems to name", async () => {
    const app = await operated(support, { redact: (text) => text.replace(/-\d+/, "") });
    const { id: runId } = await app.go("Go.", { account: "acme-7" });
    await decided(app, "deny");
    await app.ask("POST /runs/:id/cancel", { id: runId });
    await app.ended(runId);
    await app.ask("POST /runs/:id/dismiss", { id: runId });
    await expect(app.ask("POST /lessons", { body: { runId, scope: "customer" } })).rejects.toMatchObject(
      refusal(422, "redact"),
    );
  });
});
