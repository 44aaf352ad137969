import { askPerson, reportBlocked, subagents, workflow } from "belay-agents";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, scripted } from "./setup.ts";

const SCRIPTS = {
  plain: ["Done."],
  approval: [calls("pay"), "Done."],
  question: [calls(["ask_person", { question: "Which?" }]), "Done."],
  blocked: [calls(["report_blocked", { lacking: "a key" }])],
  child: [calls(["delegate", { role: "helper", task: "approval" }]), "Done."],
};
const clerk = (options = {}) =>
  scripted(({ input, turn }) => SCRIPTS[input][turn - 1], {
    tools: [spyTool("pay"), askPerson(), reportBlocked],
    use: [subagents()],
    price: { input: 3, output: 15 },
    ...options,
  });

/** A job's figures from nothing but its trace and its children's, by the definitions in the docs. */
async function fromTraces(app, id) {
  const trace = await app.trace(id);
  const of = (type) => trace.filter((entry) => entry.type === type);
  const reviews = [...of("approval.decided"), ...of("job.marked")];
  const own = {
    usd: of("model.replied").reduce((sum, { usd }) => sum + usd, 0),
    reviewMs: reviews.reduce((sum, { reviewMs = 120_000 }) => sum + reviewMs, 0),
    waitMs: of("approval.decided").reduce(
      (sum, { id, at }) => sum + at - of("approval.requested").find((each) => each.id === id).at,
      0,
    ),
  };
  for (const { runId } of of("child.started")) {
    const child = await fromTraces(app, runId);
    for (const key of Object.keys(own)) own[key] += child[key];
  }
  const [{ at, status }] = of("run.ended");
  return {
    ...own,
    day: new Date(at).toISOString().slice(0, 10),
    accepted: Number(of("job.marked").at(-1)?.accepted ?? status === "succeeded"),
    exceptions: Number(
      status !== "succeeded" || of("approval.requested").some(({ kind }) => kind !== "action"),
    ),
  };
}

test("each day's figures equal those worked out from the traces", async () => {
  const job = fc.record({
    kind: fc.constantFrom(...Object.keys(SCRIPTS)),
    waitHours: fc.integer({ min: 1, max: 20 }),
    reviewMs: fc.option(fc.integer({ min: 0, max: 600_000 }), { nil: undefined }),
    marks: fc.array(fc.boolean(), { maxLength: 2 }),
  });
  const app = await operated(clerk(), { review: { usdPerHour: 60, assumed: "2m" } });
  const ids = [];
  for (const { kind, waitHours, reviewMs, marks } of await fc.sample(job, { seed: 7, numRuns: 40 })) {
    const { id } = await app.go(kind);
    if (kind !== "plain" && kind !== "blocked") {
      const [{ id: approval, digest }] = await eventually(async () => {
        expect(await app.approvals()).toHaveLength(1);
        return app.approvals();
      });
      await app.advance(`${waitHours}h`);
      const decision = kind === "question" ? { decision: "answer", answer: "Red." } : { decision: "approve" };
      await app.ask("POST /approvals/:id/decision", {
        id: approval,
        body: { ...decision, digest, reviewMs },
      });
    }
    await app.ended(id);
    ids.push(id);
    // A mark can come days after the job, and still counts for the job's day.
    for (const accepted of marks)
      await app.ask("POST /runs/:id/acceptance", { id: ids[ids.length >> 1], body: { accepted, reviewMs } });
  }

  const jobs = await Promise.all(ids.map((id) => fromTraces(app, id)));
  const expected = (some) => {
    const sum = (key) => some.reduce((total, each) => total + each[key], 0);
    const cost = sum("usd") + sum("reviewMs") / 60_000;
    return {
      jobs: some.length,
      accepted: sum("accepted"),
      exceptions: sum("exceptions"),
      reviewMs: sum("reviewMs"),
      waitMs: sum("waitMs"),
      usd: expect.closeTo(sum("usd"), 8),
      usdPerAccepted: sum("accepted") ? expect.closeTo(cost / sum("accepted"), 8) : null,
    };
  };
  const { total, days } = await app.ask("GET /metrics", { query: { agent: "clerk" } });
  expect(total).toMatchObject(expected(jobs));
  expect(days).toMatchObject(days.map(({ day }) => expected(jobs.filter((each) => each.day === day))));
  expect([days.filter((day) => day.jobs > 0).length > 5, total.accepted < total.jobs, total.usd > 0]).toEqual(
    [true, true, true],
  );
});

test("a job that needs a person's word is in the inbox, and not accepted, until it has it", async () => {
  const app = await operated(clerk({ accept: "person" }));
  const { id, acceptance } = await app.go("plain");
  expect([acceptance, (await app.ask("GET /inbox")).runs.items]).toMatchObject([
    { status: "pending" },
    [{ id }],
  ]);
  expect((await app.ask("GET /metrics")).total).toMatchObject({
    jobs: 1,
    accepted: 0,
    usdPerAccepted: null,
    reviewUsd: null,
  });
  const marked = await app.as("lead")("POST /runs/:id/acceptance", {
    id,
    body: { accepted: true, note: "Good." },
  });
  expect(marked.acceptance).toMatchObject({ status: "accepted", by: "lead", note: "Good." });
  expect((await app.ask("GET /inbox")).runs.items).toEqual([]);
  expect((await app.ask("GET /metrics")).total).toMatchObject({
    accepted: 1,
    usdPerAccepted: marked.usage.usd,
  });
});

test("the inbox has open approvals and failed runs, until they are seen to", async () => {
  const app = await operated(clerk());
  const [, failed, waiting] = [await app.go("plain"), await app.go("blocked"), await app.go("approval")];
  expect(await app.ask("GET /inbox")).toMatchObject({
    approvals: { items: [{ runId: waiting.id }] },
    runs: { items: [{ id: failed.id, attention: "Blocked: a key" }] },
  });
  expect((await app.ask("POST /runs/:id/dismiss", { id: failed.id })).status).toBe("failed");
  expect((await app.ask("GET /inbox")).runs.items).toEqual([]);
});

test("a cost that is unknown is not taken for nothing", async () => {
  const priced = clerk();
  const unpriced = {
    ...priced,
    model: { name: "scripted", connect: () => ({ ...priced.model.connect({}), cost: () => null }) },
  };
  const app = await operated(unpriced);
  await app.go("plain");
  expect((await app.ask("GET /metrics")).total).toMatchObject({
    accepted: 1,
    unpriced: 1,
    usdPerAccepted: null,
  });
});

test("a job that left work undone, by nobody's choice, waits for a person's word", async () => {
  const pay = spyTool("pay");
  const run = async (_, step) => {
    await step.each("all", [1, 2], {}, (n) => expect(n).toBe(1));
  };
  const app = await operated([
    scripted([calls("pay"), "Done."], { tools: [pay] }),
    workflow({ name: "job", run }),
  ]);
  const [expired, partial] = [await app.go(), await app.run("job", {})];
  await app.advance("4d");
  await app.ended(expired.id);
  const { items } = await app.ask("GET /search");
  expect(items).toMatchObject([
    { status: "succeeded", acceptance: "pending", attention: expect.stringContaining('The item "2"') },
    { status: "succeeded", acceptance: "pending", attention: expect.stringContaining("expired") },
  ]);
  expect(items[0].result).toBeUndefined();
  await app.ask("POST /runs/:id/acceptance", { id: partial.id, body: { accepted: true } });
  await app.ask("POST /runs/:id/dismiss", { id: expired.id });
  expect((await app.ask("GET /metrics")).total).toMatchObject({ jobs: 2, accepted: 1 });
  expect(await app.found({ attention: true })).toEqual([]);
});
