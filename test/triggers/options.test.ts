import { cron, defineApp, event, SetupError, webhook } from "belay-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { appOf, listener, SECRET } from "./support.ts";

const hook = (options = {}) => webhook({ name: "in", sender: "github", secret: SECRET, ...options });
const sharing = (options) => defineApp({ agents: [listener("a", hook()), listener("b", hook(options))] });

test.for([
  [() => hook({ cancelWhen: () => true }), /cancelWhen: it needs `thread`/],
  [() => hook({ secret: [undefined, ""] }), /secret: it is missing/],
  [() => hook({ sender: "standard", secret: [SECRET, "whsec_!"] }), /base64/],
  [() => hook({ sender: "token", secret: "short" }), /16 characters/],
  [() => hook({ sender: "slack", secret: "xoxb-1" }), /signing secret/],
  [() => hook({ sender: "stripe", secret: "sk_test_1" }), /API key/],
  [() => hook({ header: "X-Token" }), /only for the sender "token"/],
  [() => hook({ topics: [] }), /at least one/],
  [() => sharing({ secret: "another" }), /another sender or secret/],
  [() => sharing({ sender: "linear" }), /another sender or secret/],
  [() => cron("61 * * * *"), /cron\("61 \* \* \* \*"\).*minute/],
  [() => cron("0 9 * *"), /Give a minute, an hour/],
  [() => cron("0 0 30 2 *"), /no such day/],
  [() => cron("2099-01-01T09:00:00"), /it is a date/],
  [() => cron(undefined), /Give a minute, an hour/],
  [() => cron("0 9 * * *", { timezone: "New York" }), /IANA zone/],
  [() => cron("0 9 * * *", { timeZone: "UTC" }), /no option "timeZone"/],
  [() => listener("a", [cron("@daily"), cron("@daily")]), /schedule .* is used twice/],
  [
    () => listener("a", cron("@daily"), { context: z.object({ id: z.string() }) }),
    /Give the cron "@daily" one/,
  ],
  [() => event("shop/*"), /shop\/order\.paid/],
  [() => event("belay/run.woken"), /only "belay\/run\.finished"/],
  [() => listener("a", "shop/order.paid"), /event\(name\)/],
])("%s is a start-up error that says %s", ([define, message]) => {
  expect(define).toThrow(SetupError);
  expect(define).toThrow(message);
});

test("topics are picked before the payload's schema is checked", async () => {
  const app = await appOf(
    listener("a", hook({ topics: ["issues.opened"], payload: z.object({ issue: z.object({}) }) })),
  );
  expect(await app.outcome({ ref: "main" }, { topic: "push" })).toBe("filtered by topics");
  expect(await app.outcome({ action: "edited" }, { topic: "issues" })).toBe("filtered by topics");
  expect((await app.deliver("in", { action: "opened" }, { topic: "issues" })).status).toBe(422);
  expect(await app.outcome({ action: "opened", issue: {} }, { topic: "issues" })).toBe("started");
});

test("cancelWhen ends the thread's run once, whatever `when` says and though a bot sent it", async () => {
  const rules = {
    thread: ({ issue }) => issue.number,
    when: ({ action }) => action !== "closed",
    cancelWhen: ({ action }) => action === "closed",
  };
  const app = await appOf(listener("a", hook(rules), { waits: true }));
  const closed = { action: "closed", issue: { number: 7 }, sender: { login: "stale[bot]", type: "Bot" } };
  const { id } = await (await app.deliver("in", { action: "opened", issue: { number: 7 } })).json();
  await app.settled(id);
  expect(await app.outcome({ ...closed, issue: { number: 8 } })).toBe("skipped");
  expect(await app.outcome(closed)).toBe("cancelled");
  await expect.poll(async () => (await app.settled(id)).status, { timeout: 10_000 }).toBe("cancelled");

  expect(await app.outcome({ action: "reopened", issue: { number: 7 } })).toBe("started");
  expect(await app.outcome(closed)).toBe("duplicate");
});

test("a thread key that is an object fails, and does not put everyone in one thread", async () => {
  const app = await appOf(listener("a", hook({ thread: ({ issue }) => issue })));
  expect(await app.outcome({ issue: {} })).toBe("failed");
  expect(app.logs).toContainEqual(
    expect.objectContaining({ cause: expect.stringContaining("`thread` must return") }),
  );
});

test("agents on one hook have their own filters, and a retry completes what failed", async () => {
  let broken = true;
  const app = await appOf([
    listener("picky", hook({ when: () => false })),
    listener("steady", hook()),
    listener("shaky", hook({ input: (payload) => (broken ? payload.no.such : "Go.") })),
  ]);
  expect((await app.deliver("in", {}, { id: "d1" })).status).toBe(500);
  broken = false;
  const retry = await app.deliver("in", {}, { id: "d1" });
  const ids = Object.fromEntries((await app.runs()).map(({ agent, id }) => [agent, id]));
  expect(await app.runs()).toHaveLength(2);
  expect([retry.status, await retry.json()]).toEqual([
    202,
    {
      outcome: "started",
      id: ids.shaky,
      agents: [
        { agent: "picky", outcome: "filtered" },
        { agent: "steady", outcome: "duplicate", id: ids.steady },
        { agent: "shaky", outcome: "started", id: ids.shaky },
      ],
    },
  ]);
});
