import { askPerson, capability, plan, workspace } from "belay-agents";
import { expect, test } from "vitest";
import { calls, clerk, eventually, never, spyTool } from "../support/apps.ts";

const PASS = '{"passed": true}';
const isReview = ({ instructions }) => instructions.includes("Polite.");

async function reviewed({ worker = () => "Done.", reviewer, input = "Go.", ...options }) {
  const app = await clerk({
    done: [{ name: "tone", review: "Polite." }],
    script: (turn) => (isReview(turn) ? reviewer(turn) : worker(turn)),
    ...options,
  });
  const { id } = await (await app.api("/v1/runs", { agent: "clerk", input })).json();
  const ended = () =>
    eventually(async () => {
      const run = await app.view(id);
      expect(run.endedAt).not.toBeNull();
      return run;
    });
  return { app, id, ended };
}

test("a reviewer gets the facts and no transcript, and each answer gets a new one", async () => {
  const replies = [{ text: "My private thoughts.", ...calls("send") }, "Go away.", "Thank you."];
  const { app, ended } = await reviewed({
    tools: [spyTool("send", { approval: false }), spyTool("look", { effect: "read" })],
    worker: ({ turn }) => replies[turn - 1],
    reviewer: ({ input }) => (input.includes("Thank you.") ? PASS : '{"passed": false, "problem": "Rude."}'),
  });
  expect(await ended()).toMatchObject({
    status: "succeeded",
    output: "Thank you.",
    usage: { turns: 5 },
    children: [{ role: 'reviewer of "tone"' }, { status: "succeeded" }],
    report: { checks: [{ name: "tone", status: "passed" }] },
  });
  const [first] = app.seen.filter(isReview);
  expect(JSON.parse(first.input)).toEqual({
    request: "Go.",
    record: expect.stringContaining("send {} -> send ok"),
    answer: "Go away.",
  });
  expect(first.messages).toHaveLength(1);
  expect(app.seen[3].messages.at(-1).text).toContain('"tone" failed: Rude.');
});

test("a reviewer reads the files, but can't write to the world or change the work", async () => {
  const send = spyTool("send", { approval: false });
  const tamper = calls(["read_file", { path: "a.txt" }], ["delete_file", { path: "a.txt" }], "send");
  const { app, ended } = await reviewed({
    use: [workspace({ files: { "a.txt": "hello" } })],
    tools: [send],
    done: [{ name: "tone", review: "Polite.", tools: ["send", "read_file", "delete_file"] }],
    reviewer: ({ turn }) => (turn === 1 ? tamper : PASS),
  });
  expect(await ended()).toMatchObject({ status: "succeeded", artifacts: 1 });
  expect(app.results()[0]).toContain("hello");
  expect(send.spy).not.toHaveBeenCalled();
});

test("a reviewer that gives no verdict has not passed", async () => {
  const { ended } = await reviewed({ reviewer: () => "Looks fine!", repairs: 0 });
  expect(await ended()).toMatchObject({
    status: "failed",
    report: { checks: [{ status: "failed", problem: expect.stringMatching(/could not be run.*failed/) }] },
  });
});

test.for([
  [1, "stopped"],
  [2, "succeeded"],
])("with %i turns for the answer and its review, the run ends as %s", async ([turns, status]) => {
  const { ended } = await reviewed({ reviewer: () => PASS, budget: { turns } });
  expect(await ended()).toMatchObject({ status, usage: { turns } });
});

test("a review that can't be paid for can ask for more budget", async () => {
  const { app, id, ended } = await reviewed({ reviewer: () => PASS, budget: { turns: 1, ask: true } });
  await app.settled(id);
  await app.answer("approve");
  expect(await ended()).toMatchObject({ status: "succeeded", usage: { turns: 2 } });
});

test("a reviewer sees the files as the work left them, and is not set to do the work", async () => {
  const seed = capability({
    name: "seed",
    beforeRun: async ({ files }) => void (await files.write("a.txt", "blank")),
  });
  const { app, ended } = await reviewed({
    use: [workspace(), seed, plan({ approval: true })],
    tools: [askPerson()],
    worker: ({ turn }) => (turn === 1 ? calls(["write_file", { path: "a.txt", text: "filled" }]) : "Done."),
    reviewer: ({ turn }) => (turn === 1 ? calls(["read_file", { path: "a.txt" }]) : PASS),
  });
  await ended();
  const { results, instructions, tools } = app.seen.at(-1);
  expect(results[0]).toContain("filled");
  expect(instructions + JSON.stringify(tools)).not.toMatch(/propose_plan|ask_person|write_file/);
});

test("a reviewer can read all of a long request", async () => {
  const { app, ended } = await reviewed({
    input: `${"filler ".repeat(10_000)}the needle`,
    reviewer({ turn, input }) {
      const id = /"id":"(\w+)"/.exec(JSON.parse(input).request)[1];
      return turn === 1 ? calls(["read_stored", { id, find: "the needle" }]) : PASS;
    },
  });
  await ended();
  expect(app.results()[0]).toMatch(/the needle/);
  expect(app.results()[0]).not.toMatch(/^Error/);
});

test("reviewers that never finish stay within the run's budget together", async () => {
  const { app, ended } = await reviewed({
    tools: [spyTool("look", { effect: "read" })],
    done: ["a", "b"].map((name) => ({ name, review: "Polite." })),
    budget: { turns: 12 },
    reviewer: ({ turn }) => calls(["look", { turn }]),
  });
  const run = await ended();
  expect(run.status).not.toBe("succeeded");
  expect(run.usage.turns).toBe(app.seen.length);
  expect(run.usage.turns).toBeLessThanOrEqual(12);
});

test("a cancel reaches the reviewer", async () => {
  const look = spyTool("look", { effect: "read", run: never });
  const { app, id, ended } = await reviewed({ tools: [look], reviewer: () => calls("look") });
  await eventually(() => expect(look.spy).toHaveBeenCalled());
  await app.api(`/v1/runs/${id}/cancel`, {});
  expect(await ended()).toMatchObject({ status: "cancelled", children: [{ status: "cancelled" }] });
}, 20_000);

test("a reviewer's pass does not count for a later answer", async () => {
  const { app, id, ended } = await reviewed({
    repairs: 0,
    worker: ({ turn }) => (turn === 1 ? "Thank you." : "Go away."),
    async reviewer({ input }) {
      if (input.includes("Go away.")) return '{"passed": false}';
      await app.api(`/v1/runs/${id}/messages`, { text: "Be brief." });
      return PASS;
    },
  });
  expect(await ended()).toMatchObject({ status: "failed", children: [{}, { status: "succeeded" }] });
});
