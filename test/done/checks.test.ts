import { agent, reportBlocked, subagents, workspace } from "belay-agents";
import { commandCheck } from "belay-agents/shell";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, never, spyTool } from "../support/apps.ts";

const lastSaid = (app) => app.seen.at(-1).messages.at(-1).text;

function ledger() {
  const pay = spyTool("pay", { approval: false, run: () => "P-1" });
  return { pay, paid: { name: "paid", run: () => pay.spy.mock.calls.length > 0 || "There is no payment." } };
}

test("a model that claims success without doing the work fails, and its claim is not the output", async () => {
  const { pay, paid } = ledger();
  const app = await clerk({ tools: [pay], done: [paid], script: () => "I have paid." });
  expect(await app.go()).toMatchObject({
    status: "failed",
    output: null,
    reason: expect.stringContaining('"paid" failed: There is no payment.'),
    usage: { turns: 3 },
    report: {
      checks: [{ name: "paid", status: "failed", problem: "There is no payment." }],
      checked: "Checks passed: 0 of 1.",
      needsYou: [{ kind: "failed" }],
    },
  });
});

test("a failed check goes back to the model, which can put it right", async () => {
  const { pay, paid } = ledger();
  const app = await clerk({ tools: [pay], done: [paid], script: ["Paid.", calls("pay"), "Paid now."] });
  expect(await app.go()).toMatchObject({
    status: "succeeded",
    output: "Paid now.",
    report: { checks: [{ status: "passed" }], checked: "Checks passed: 1 of 1.", needsYou: [] },
  });
  expect(app.seen[0].instructions).toContain("these are checked: paid.");
  expect(app.seen[1].messages.at(-1).text).toContain("There is no payment.");
});

test("a check gets the answer, the context and what the journal says was done", async () => {
  const run = vi.fn(() => true);
  const app = await clerk({
    tools: [ledger().pay],
    done: [{ name: "spy", run }],
    script: [calls("pay"), "Paid."],
  });
  await app.go({ order: "A-1" });
  expect(run.mock.calls).toMatchObject([
    ["Paid.", { context: { order: "A-1" }, report: { done: [{ tool: "pay", evidence: "P-1" }] } }],
  ]);
});

test.for([
  ["throws", () => Promise.reject(new Error("bank down")), /could not be run.*bank down/],
  ["never returns", never, /could not be run.*timed out/],
  ["returns false", () => false, /no reason/],
  ["returns nothing", () => {}, /no reason/],
  ["returns an empty text", () => "", /no reason/],
  ["returns something that is only truthy", () => ({ ok: false }), /no reason/],
])("a check that %s has not passed", async ([, run, problem]) => {
  const done = [
    { name: "sound", run: () => true },
    { name: "odd", run, timeout: run === never ? "50ms" : "1m" },
  ];
  const app = await clerk({ done, repairs: 0 });
  expect(await app.go()).toMatchObject({
    status: "failed",
    report: { checks: [{ status: "passed" }, { status: "failed", problem: expect.stringMatching(problem) }] },
  });
});

test("whatever the checks say each time, a run succeeds only on an answer that passes all of them", async () => {
  const rounds = fc.array(fc.tuple(fc.boolean(), fc.boolean()), { minLength: 4, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(rounds, fc.nat(3), async (says, repairs) => {
      const done = [0, 1].map((index) => ({
        name: `c${index}`,
        run: (answer) => says[Number(answer)][index],
      }));
      const app = await clerk({ done, repairs, script: ({ turn }) => String(turn - 1) });
      const good = says.slice(0, repairs + 1).findIndex((round) => round.every(Boolean));
      expect(await app.go()).toMatchObject(
        good < 0
          ? { status: "failed", output: null, usage: { turns: repairs + 1 } }
          : { status: "succeeded", output: String(good), usage: { turns: good + 1 } },
      );
    }),
    { seed: 6, numRuns: 25 },
  );
});

test("checks are shown from the start, and a pass does not outlast further work", async () => {
  const done = [
    { name: "tidy", run: () => true },
    { name: "sent", run: (_answer, { report }) => report.done.length > 1 || "Send both." },
  ];
  const app = await clerk({
    tools: [spyTool("send")],
    done,
    script: [calls("send"), "Done.", calls(["send", { n: 2 }]), "Done."],
  });
  const statuses = ({ report }) => report.checks.map(({ status }) => status);
  const first = await app.go();
  expect([statuses(first), first.report.checked]).toEqual([["pending", "pending"], "Nothing was checked."]);
  expect(statuses(await app.answer("approve"))).toEqual(["pending", "failed"]);
  expect(statuses(await app.answer("approve"))).toEqual(["passed", "passed"]);
});

test("repairs are paid from the budget", async () => {
  const app = await clerk({
    done: [ledger().paid],
    repairs: 10,
    budget: { turns: 2 },
    script: () => "Paid.",
  });
  expect(await app.go()).toMatchObject({ status: "stopped", output: null, usage: { turns: 2 } });
});

test("a message during the checks gets a new answer, which is checked again", async () => {
  const run = vi.fn(async (answer, { runId }) => {
    if (answer === "First.") await app.api(`/v1/runs/${runId}/messages`, { text: "Wait." });
    return true;
  });
  const app = await clerk({ done: [{ name: "c", run }], repairs: 0, script: ["First.", "Second."] });
  expect((await app.go()).output).toBe("Second.");
  expect(run).toHaveBeenCalledTimes(2);
});

test("a cancel interrupts a check", async () => {
  const run = vi.fn(never);
  const app = await clerk({ done: [{ name: "slow", run }] });
  const id = await app.start();
  await eventually(() => expect(run).toHaveBeenCalled());
  await app.api(`/v1/runs/${id}/cancel`, {});
  expect(await app.settled(id)).toMatchObject({
    status: "cancelled",
    report: { checks: [{ status: "pending" }] },
  });
}, 20_000);

test.for([
  [undefined, "waiting"],
  [false, "succeeded"],
])(
  "with private: %s, an outbound call after a failed check leaves the run %s",
  async ([isPrivate, status]) => {
    const run = async (answer, { secret }) => answer === "Posted." || `Key ${await secret("bank")} shows 12.`;
    const app = await clerk({
      mode: "auto",
      secrets: { bank: "the-bank-key-123" },
      tools: [spyTool("web", { effect: "read", untrusted: true, private: false }), spyTool("post")],
      done: [{ name: "c", run, private: isPrivate }],
      script: [calls("web"), "Done.", calls("post"), "Posted."],
    });
    expect((await app.go()).status).toBe(status);
    expect(app.seen[2].messages.at(-1).text).toContain("Key [secret] shows 12.");
  },
);

test("a child is not held to its parent's checks or output", async () => {
  const run = vi.fn(() => true);
  const parent = [calls(["delegate", { role: "helper", task: "Count." }]), '{"n": 3}'];
  const app = await clerk({
    use: [subagents()],
    output: z.object({ n: z.number() }),
    done: [{ name: "c", run }],
    script: ({ input, turn }) => (input === "Count." ? "Three." : parent[turn - 1]),
  });
  const id = await app.start();
  await eventually(async () => expect((await app.view(id)).output).toEqual({ n: 3 }));
  expect([app.results(), run.mock.calls.length]).toEqual([["Three."], 1]);
});

test("a command checks the run's files, and leaves them as they were", async () => {
  const write = (text) => calls(["write_file", { path: "post.md", text }]);
  const app = await clerk({
    use: [workspace()],
    done: [commandCheck("has a title", "touch junk; grep -q '^# ' post.md || { echo 'No title.'; exit 3; }")],
    script: [write("Hi"), "Done.", write("# Hi"), "Done."],
  });
  expect(await app.go()).toMatchObject({ status: "succeeded", artifacts: 1 });
  expect(app.seen[2].messages.at(-1).text).toContain("No title.\n[exit code 3]");
});

describe("a typed output", () => {
  const output = z.object({ usd: z.number(), note: z.string().default("none") });

  test.for(['{"usd": 5, "extra": 1}', '```json\r\n{"usd": 5}\r\n```\n', '\uFEFF```\n{"usd":5}```'])(
    "is read from %j",
    async (answer) => {
      const app = await clerk({ output, script: [answer] });
      const run = await app.go();
      expect([run.output, run.report.checked]).toEqual([{ usd: 5, note: "none" }, "Nothing was checked."]);
      expect(app.seen[0].instructions).toContain('"usd":{"type":"number"}');
    },
  );

  test.for([
    ["It is five.", "not JSON"],
    ['{"usd": "5"}', "expected number"],
    [`${"[".repeat(200)}${"]".repeat(200)}`, "nested"],
  ])("that does not fit goes back, unchecked, and fails in the end: %#", async ([answer, problem]) => {
    const run = vi.fn(() => true);
    const app = await clerk({ output, done: [{ name: "c", run }], script: () => answer });
    expect(await app.go()).toMatchObject({ status: "failed", output: null, usage: { turns: 3 } });
    expect(lastSaid(app)).toContain(problem);
    expect(run).not.toHaveBeenCalled();
  });

  test("reaches checks as the schema makes it, and the API as JSON", async () => {
    const app = await clerk({
      output: z.object({ day: z.iso.date().transform((day) => new Date(day)) }),
      done: [{ name: "in 2027", run: ({ day }) => day.getUTCFullYear() === 2027 }],
      script: ['{"day": "2027-03-01"}'],
    });
    expect((await app.go()).output).toEqual({ day: "2027-03-01T00:00:00.000Z" });
  });

  test.for([false, 0, null, ""])("can be falsy: %#", async (value) => {
    const app = await clerk({ output: z.json(), script: [JSON.stringify(value)] });
    expect(await app.go()).toMatchObject({ status: "succeeded", output: value });
  });
});

describe("a blocked agent", () => {
  const blocked = calls(["report_blocked", { lacking: "Access to the ledger." }]);

  test.for([{ done: [ledger().paid] }, { tools: [reportBlocked] }])(
    "names what it lacked: %#",
    async (options) => {
      const app = await clerk({ ...options, script: [blocked] });
      expect(await app.go()).toMatchObject({
        status: "failed",
        usage: { turns: 1 },
        report: { needsYou: [{ kind: "blocked", message: "Blocked: Access to the ledger." }] },
      });
    },
  );

  test("goes on if a message came meanwhile", async () => {
    const ask = spyTool("ask", {
      effect: "read",
      run: (_input, { runId }) =>
        app.api(`/v1/runs/${runId}/messages`, { text: "Use the other account." }).then(() => "ok"),
    });
    const script = [calls(["report_blocked", { lacking: "The password." }], "ask"), "Done."];
    const app = await clerk({ tools: [reportBlocked, ask], script });
    expect((await app.go()).status).toBe("succeeded");
  });
});

test.for([
  [1, "succeeded"],
  [3, "failed"],
])(
  "a check that throws %i times after a write leaves the run %s, and the model is not asked",
  async ([times, status]) => {
    const { pay } = ledger();
    const run = vi.fn(() => run.mock.calls.length > times || Promise.reject(new Error("503")));
    const app = await clerk({
      tools: [pay],
      done: [{ name: "c", run }],
      script: [calls("pay"), "Paid.", calls("pay"), "Paid."],
    });
    expect(await app.go()).toMatchObject({ status, usage: { turns: 2 } });
    expect(pay.spy).toHaveBeenCalledTimes(1);
  },
);

test("a file that a check misses goes back to the model, also after a write", async () => {
  const app = await clerk({
    use: [workspace()],
    tools: [ledger().pay],
    done: [{ name: "letter", run: async (_answer, { files }) => (await files.read("a.md")).length > 0 }],
    script: [calls("pay"), "Done.", calls(["write_file", { path: "a.md", text: "Hi" }]), "Done."],
  });
  expect((await app.go()).status).toBe("succeeded");
});

test("no check can change what another sees", async () => {
  const done = [
    { name: "meddles", run: (list) => list.pop() < 0 },
    { name: "positive", run: (list) => list.every((each) => each > 0) },
  ];
  const app = await clerk({ output: z.array(z.number()), done, repairs: 0, script: ["[1, -5]"] });
  expect((await app.go()).report.checks).toMatchObject([{ status: "passed" }, { status: "failed" }]);
});

test("an answer that makes the schema throw goes back to the model", async () => {
  const output = z.string().transform((text) => new URL(text).href);
  const app = await clerk({ output, script: ['"nowhere"', '"https://shop.example"'] });
  expect((await app.go()).output).toBe("https://shop.example/");
});

test.for([
  [{ done: [{ name: "a" }] }, /the check "a": run: give a function/],
  [{ done: [() => true] }, /the check/],
  [{ done: [{ name: "a", review: "Good.", run: () => true }] }, /no option "run"/],
  [{ done: [{ name: "a", review: "Good.", tools: ["nope"] }] }, /names the tool "nope"/],
  [{ done: [ledger().paid, ledger().paid] }, /"paid" is used twice/],
  [{ output: z.object({ day: z.date() }) }, /output: .*z\.iso\.datetime/],
])("a wrong definition of done fails at start-up: %#", ([options, message]) => {
  expect(() => agent({ name: "clerk", model: "gpt-5.5", instructions: "Help.", ...options })).toThrow(
    message,
  );
});
