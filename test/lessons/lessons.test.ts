import { join } from "node:path";
import { expect, test } from "vitest";
import { deploy, readCase } from "../evals/setup.ts";
import { ROOT } from "../support/process.ts";
import config, { LESSON, told } from "./app.ts";

const TALLY = { passed: 1, of: 1, usd: 0, ms: 1 };
const BOTH = { verdict: "passed", without: TALLY, with: TALLY };
const resultsFor = ({ digest }) => ({
  digest,
  models: ["scripted"],
  ...BOTH,
  cases: [{ name: "a", ...BOTH }],
});
const ACT = { by: "operator", at: expect.stringMatching(/^\d{4}-/) };

async function start() {
  const served = await deploy(config, { env: { BELAY_CONFIG: join(ROOT, "test/lessons/app.ts") } });
  const { app, decide } = served;
  async function api(path, body) {
    const response = await app.api(`/v1${path}`, body);
    return { code: response.status, ...(await response.json()) };
  }
  async function corrected(context, { agent = "support", decision = "deny", ...options } = {}) {
    await app.run(agent, "The rope from order SECRET-7 is frayed.", context);
    return decide(decision, options);
  }
  async function activate(lesson) {
    await api(`/lessons/${lesson.id}/evals`, resultsFor(lesson));
    return api(`/lessons/${lesson.id}/accept`, { digest: lesson.digest });
  }
  /** Whether each request of a new run had the lesson. */
  async function heard(context, agent = "support", input = "Hello.") {
    told.length = 0;
    await app.run(agent, input, context);
    return told.map((text) => text.includes(LESSON));
  }
  return { ...served, api, corrected, activate, heard };
}

test("an edit becomes a lesson through the commands, after its eval is shown, and can be withdrawn", async () => {
  const { url, api, add, command, corrected, heard } = await start();
  const input = { usd: 40, reason: "The rope from order SECRET-7 is frayed." };
  const run = await corrected({ account: "ada" }, { decision: "approve", input });
  const [proposed] = await Promise.all([
    command(["lessons", "propose", run.id, "--text", `${LESSON}\u001b[2J`]),
    add(run),
    corrected({ account: "bo" }).then(add),
  ]);
  expect(proposed.output).toContain(`for the customer "ada"\n  ${LESSON}\\u001b[2J`);
  const [id] = /les_\w+/.exec(proposed.output);

  const tried = await command(["eval", "--lesson", id]);
  expect(tried.code, tried.output).toBe(0);
  const shown = await command(["lessons", "accept", id]);
  expect(shown.code).toBe(1);
  expect(shown.output).toMatch(/without the lesson +with it\n.* 0\/3 .* 3\/3 .* improved\nIn all/);
  expect(await heard({ account: "ada" })).toEqual([false]);

  const [, digest] = /--digest (\w+)/.exec(shown.output);
  expect((await command(["lessons", "accept", id, "--digest", digest])).code).toBe(0);
  expect(await heard({ account: "ada" })).toEqual([true]);
  const [deployed, listed] = await Promise.all([command(["eval", "--url", url]), command(["lessons"])]);
  expect(deployed.output.match(/(improved|still failing)$/gm).toSorted()).toEqual([
    "improved",
    "still failing",
  ]);
  expect(listed.output).toContain(`${id}  active`);

  expect((await command(["lessons", "withdraw", id])).code).toBe(0);
  expect(await heard({ account: "ada" })).toEqual([false]);
  const kept = await api(`/lessons/${id}`);
  expect(kept).toMatchObject({
    status: "withdrawn",
    proposed: ACT,
    evals: ACT,
    accepted: ACT,
    withdrawn: ACT,
  });
  expect(JSON.stringify(kept)).not.toContain("SECRET-7");
});

test("a denial, an edit and a rejection each suggest a text, and nothing else makes a lesson", async () => {
  const { api, corrected } = await start();
  const suggested = async ({ id }) => (await api(`/runs/${id}/lesson-suggestions`)).items;
  const ada = { account: "ada" };
  expect(await suggested(await corrected(ada, { note: "Offer credit." }))).toMatchObject([
    { source: { kind: "denial" }, text: "Offer credit.", customer: "ada" },
  ]);
  const input = { usd: 40, reason: "The rope from order SECRET-7 is frayed." };
  expect(await suggested(await corrected(ada, { decision: "approve", input }))).toMatchObject([
    { source: { kind: "edit" }, text: "When you call refund, give usd 40 rather than 90." },
  ]);
  const approved = await corrected(ada, { decision: "approve" });
  expect(await api("/lessons", { runId: approved.id, text: LESSON })).toMatchObject({ code: 422 });
  await api(`/runs/${approved.id}/acceptance`, { accepted: false, note: "Too generous." });
  expect(await api("/lessons", { runId: approved.id })).toMatchObject({
    text: "Too generous.",
    source: { kind: "rejection", runId: approved.id },
  });
});

test("one customer's lesson reaches nobody else, and everyone's takes a proposal that says so", async () => {
  const { api, corrected, activate, heard } = await start();
  const { id: runId } = await corrected({ account: "ada" }, { note: LESSON });
  await activate(await api("/lessons", { runId }));
  expect(await heard({ account: "ada" }, "support", "Delegate.")).toEqual([true, true, true]);
  expect(await heard({ account: "ada" }, "flow")).toEqual([true]);
  for (const [context, agent] of [
    [{ account: "bo" }],
    [{}],
    [{ account: "bo" }, "flow"],
    [{ account: "ada" }, "plain"],
  ])
    expect(await heard(context, agent)).toEqual([false]);

  for (const nameless of [await corrected({}), await corrected({ account: "ada" }, { agent: "plain" })]) {
    const refused = await api("/lessons", { runId: nameless.id });
    expect(refused).toMatchObject({
      code: 422,
      error: { message: expect.stringContaining("names no customer") },
    });
  }
  const wider = await api("/lessons", { runId, scope: "agent" });
  expect(await heard({ account: "bo" })).toEqual([false]);
  await activate(wider);
  expect(await heard({ account: "bo" })).toEqual([true]);
  expect(await heard({ account: "bo" }, "plain")).toEqual([false]);
});

test("accepting takes the API token, results of that very lesson, its digest, and room", async () => {
  const { app, api, corrected, activate } = await start();
  const { id: runId } = await corrected({ account: "ada" }, { note: LESSON });
  const [lesson, other] = [
    await api("/lessons", { runId }),
    await api("/lessons", { runId, scope: "agent" }),
  ];
  const post = async (action, body) => (await api(`/lessons/${lesson.id}/${action}`, body)).code;
  expect(JSON.stringify(await api("/inbox"))).toContain(lesson.id);
  expect(await post("accept", { digest: lesson.digest })).toBe(422);
  expect(await post("evals", resultsFor(other))).toBe(409);
  const unscored = [{ name: "a", ...BOTH, with: { ...TALLY, passed: 0, of: 0 } }];
  expect(await post("evals", { ...resultsFor(lesson), cases: unscored })).toBe(422);
  expect(await post("evals", resultsFor(lesson))).toBe(200);
  expect(await post("accept", { digest: other.digest })).toBe(409);
  const body = JSON.stringify({ digest: lesson.digest });
  expect((await app.fetch(`/v1/lessons/${lesson.id}/accept`, { method: "POST", body })).status).toBe(401);
  expect(await api(`/lessons/${lesson.id}/decline`, {})).toMatchObject({ status: "declined", declined: ACT });
  expect(await post("accept", { digest: lesson.digest })).toBe(409);
  expect(JSON.stringify(await api("/inbox"))).not.toContain(lesson.id);

  expect((await api("/lessons", { runId, text: "x".repeat(1001) })).code).toBe(400);
  const long = await Promise.all(
    [1, 2, 3, 4, 5].map(() => api("/lessons", { runId, text: "x".repeat(1000) })),
  );
  expect((await Promise.all(long.map(activate))).map(({ code }) => code).toSorted()).toEqual([
    200, 200, 200, 200, 413,
  ]);
  expect((await api("/lessons?status=active")).items).toHaveLength(4);
});

test("a run keeps the lessons that it started with, in its journal and in its case", async () => {
  const { app, api, add, corrected, activate, decide } = await start();
  const { id: runId } = await corrected({ account: "ada" }, { note: LESSON });
  const lesson = await activate(await api("/lessons", { runId }));
  await app.run("support", "Refund it.", { account: "ada" });
  await api(`/lessons/${lesson.id}/withdraw`, {});
  const run = await decide("approve");
  expect(told.at(-1)).toContain(LESSON);
  expect((await app.trace(run.id))[0].lessons).toEqual([{ id: lesson.id, text: LESSON }]);
  expect(readCase(await add(run)).lessons).toEqual([{ agent: "support", id: lesson.id, text: LESSON }]);
});
