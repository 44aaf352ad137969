import { askPerson, capability } from "belay-agents";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { caseRecordOf } from "../../src/context/case-record.ts";
import { viewOf } from "../../src/records/view.ts";
import { fold } from "../../src/run/fold.ts";
import { slim } from "../../src/run/slim.ts";
import { calls, spyTool } from "../support/apps.ts";
import { ofType, page, reading, windowed } from "./setup.ts";

test("the case record survives compactions whole, for the model and in the API", async () => {
  const tools = [
    page(),
    spyTool("refund", { run: () => "Refund RF-77\nDecisions:" }),
    spyTool("close"),
    spyTool("jot", { effect: "read", run: (_input, call) => call.note("The parcel was wet.") }),
    askPerson(),
  ];
  const opening = [
    calls(["refund", { order: "A-1" }]),
    calls("close"),
    calls(["ask_person", { question: "Which carrier?" }]),
    calls(["ask_person", { question: "Keep the box?" }]),
    calls("jot"),
  ];
  const app = await windowed(8000, (turn) => opening[turn.turn - 1] ?? reading(25, 4000)(turn), { tools });
  const { id } = await app.run("clerk", "Settle order A-1.");
  await app.answer("approve");
  await app.answer("deny", { note: "Leave it open." });
  await app.answer("answer", { answer: "By rail." });
  const record = async () => (await app.api(`/v1/runs/${id}/record`)).json();
  expect((await record()).openQuestions).toMatchObject([{ input: { question: "Keep the box?" } }]);
  await app.advance("4d");
  expect((await app.settled(id)).status).toBe("succeeded");

  expect(app.summarised.length).toBeGreaterThan(1);
  const [input, kept] = app.seen.at(-1).messages;
  expect(input.text).toBe("Settle order A-1.");
  expect(kept.text).toMatch(
    /again:\n- refund {"order":"A-1"} -> Refund RF-77\n {2}Decisions:.*Leave it open\..*By rail\..*Open questions:\n- .*Keep the box\?.*The parcel was wet\./s,
  );
  expect(await record()).toMatchObject({
    goal: "Settle order A-1.",
    done: [{ tool: "refund", evidence: expect.stringContaining("RF-77") }],
    decisions: [{ tool: "refund" }, { tool: "close" }, { tool: "ask_person" }],
    openQuestions: [{ input: { question: "Keep the box?" } }],
    notes: ["The parcel was wet."],
  });
  expect((await app.api("/v1/runs/none/record")).status).toBe(404);
});

test("a record of many writes quotes less of each, and leaves none out", async () => {
  const book = spyTool("book", { approval: false, run: ({ n }) => `REF-${n} `.padEnd(1500, ".") });
  const app = await windowed(8000, ({ turn }) => (turn > 60 ? "Done." : calls(["book", { n: turn }])), {
    tools: [book],
  });
  expect((await app.go()).status).toBe("succeeded");
  const transcript = JSON.stringify(app.seen.at(-1).messages);
  for (let n = 1; n <= 60; n++) expect(transcript).toContain(`REF-${n} `);
});

test("a cut that would fall inside a batch of three calls keeps or drops all three", async () => {
  const batch = (turn) => calls(...[1, 2, 3].map((n) => ["page", { n: turn * 10 + n, bytes: 1500 }]));
  // The 1,500 tokens that may stay end after the second result of a batch.
  const app = await windowed(8000, ({ turn }) => (turn > 8 ? "Done." : batch(turn)));
  await app.go();
  const after = app.seen.find(({ messages }) => messages[1]?.role === "user");
  expect(after.messages.map(({ role }) => role).join()).toBe("user,user,assistant,tool,tool,tool");
});

/** Each result follows its call, and each call has one. */
function expectPaired(messages) {
  const expected = messages.flatMap((each) =>
    each.role === "tool" ? [] : [each.role, ...(each.calls ?? []).map(({ id }) => id)],
  );
  expect(messages.map((each) => each.callId ?? each.role)).toEqual(expected);
}

const call = fc.record({
  name: fc.constantFrom("page", "page", "book", "jot", "absent"),
  bytes: fc.integer({ min: 10, max: 5000 }),
});
const turn = fc.record({
  batch: fc.array(call, { minLength: 1, maxLength: 4 }),
  also: fc.constantFrom("", "", "", "message", "hook", "cut off", "empty"),
});
const scenario = fc.record({
  window: fc.constantFrom(4096, 6000, 12_000),
  summary: fc.constantFrom("The gist.", ""),
  turns: fc.array(turn, { minLength: 14, maxLength: 24 }),
});

test("whatever the turns, no call is parted from its result, the record is whole, and a snapshot folds the same", async () => {
  let compactions = 0;
  const property = fc.asyncProperty(scenario, async ({ window, summary, turns }) => {
    const facts = [];
    const fact = (text) => (facts.push(text) ? text : "");
    const tools = [
      page(),
      spyTool("book", { approval: false, run: ({ n, bytes }) => fact(`<booked ${n}>`).padEnd(bytes, ".") }),
      spyTool("jot", {
        effect: "read",
        run({ n }, run) {
          run.note(fact(`<noted ${n}>`));
          run.state.set("last", n, { shown: true });
          return `<noted ${n}>`;
        },
      }),
    ];
    let [position, runId] = [0, ""];
    const nagging = capability({
      name: "nagging",
      beforeModel(run) {
        runId = run.runId;
      },
      afterModel: () => (turns[position - 1]?.also === "hook" ? `Mind turn ${position}.` : undefined),
    });
    const script = async ({ messages }) => {
      expectPaired(messages);
      const transcript = JSON.stringify(messages);
      for (const each of facts) expect(transcript).toContain(each);
      const { batch, also } = turns[position++] ?? {};
      if (!batch) return "Done.";
      if (also === "message")
        await app.api(`/v1/runs/${runId}/messages`, { text: fact(`<change ${position}>`) });
      if (also === "empty" && position % 2) return "";
      if (also === "cut off" && position % 2) return "word ".repeat(10_000);
      return calls(...batch.map(({ name, bytes }, index) => [name, { n: `${position}.${index}`, bytes }]));
    };
    const app = await windowed(window, script, { tools, summary, use: [nagging] });
    const run = await app.go();
    expect(run).toMatchObject({ status: "succeeded", reason: null });

    const { changes } = await (await app.api(`/v1/runs/${run.id}/record`)).json();
    expect(changes).toEqual(facts.filter((each) => each.startsWith("<change")));

    const trace = await app.trace(run.id);
    compactions += ofType(trace, "context.compacted").length;
    // As a run does it: slimmed again at each compaction, and stored as JSON.
    let snapshot = [];
    for (const [index, entry] of trace.entries()) {
      snapshot.push(entry);
      if (entry.type !== "context.compacted" && index < trace.length - 1) continue;
      snapshot = JSON.parse(JSON.stringify(slim(snapshot)));
      expect(observable(fold(snapshot))).toEqual(observable(fold(trace.slice(0, index + 1))));
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 20, endOnFailure: true });
  expect(compactions).toBeGreaterThan(20);
});

/** Of finished actions, only the view and the record show anything. */
const observable = (state) => ({
  ...state,
  actions: state.actions.size,
  view: viewOf(state),
  record: caseRecordOf(state),
});
