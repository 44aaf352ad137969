import { reportBlocked } from "belay-agents";
import { expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, refusal, scripted } from "./setup.ts";

const script = ({ input, turn }) =>
  input.startsWith("fail") && turn === 1
    ? calls(["report_blocked", { lacking: "a key" }])
    : input.startsWith("wait") && turn === 1
      ? calls("pay")
      : "Done.";
const agents = ["clerk", "other"].map((name) =>
  scripted(script, { name, tools: [reportBlocked, spyTool("pay")] }),
);

async function everyPage(app, query) {
  const ids = [];
  for (let cursor; cursor !== null; ) {
    const page = await app.ask("GET /search", { query: { ...query, cursor, limit: 170 } });
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.cursor;
  }
  return ids;
}

test("filters and pages give the same runs before and after their rows leave the store, and after a change", async () => {
  const app = await operated(agents, { startAt: "2027-03-01T00:00:00Z" });
  const runs = [];
  async function startMany(count) {
    for (let made = 0; made < count; made++) {
      const n = runs.length;
      const [agent, kind] = [
        n % 3 ? "clerk" : "other",
        n % 50 === 7 ? "fail" : n % 200 === 9 ? "wait" : "fine",
      ];
      const { id } = await app.ask("POST /runs", {
        body: { agent, input: `${kind} "Zoë" (${n})`, context: { order: `A-${n}.` } },
      });
      runs.push({ id, agent, kind, n });
    }
    await eventually(
      async () =>
        expect([
          ...(await app.found({ status: "queued" })),
          ...(await app.found({ status: "running" })),
        ]).toEqual([]),
      50_000,
    );
  }
  async function compare() {
    const ids = (keep) =>
      runs
        .filter(keep)
        .map(({ id }) => id)
        .sort()
        .reverse();
    expect(await everyPage(app, {})).toEqual(ids(() => true));
    expect(await everyPage(app, { agent: "other", status: "failed" })).toEqual(
      ids(({ agent, kind }) => agent === "other" && kind === "fail"),
    );
    expect(await everyPage(app, { attention: true })).toEqual(
      ids(({ kind, seen }) => kind === "fail" && !seen),
    );
    expect(await everyPage(app, { status: "waiting" })).toEqual(ids(({ kind }) => kind === "wait"));
    expect(await everyPage(app, { q: 'a-123. "ZOË"' })).toEqual(ids(({ n }) => n === 123));
    expect(await everyPage(app, { q: "createdAt" })).toEqual([]);
    expect(await everyPage(app, { until: "2027-03-02" })).toEqual(ids(({ n }) => n < 520));
    expect(await everyPage(app, { since: "2027-03-02" })).toEqual(ids(({ n }) => n >= 520));
  }

  await startMany(520);
  await compare();
  await app.advance("1d");
  // An old run that ends late shares a page with new ones.
  await app.decide(
    (await app.approvals()).find(({ runId }) => runId === runs[9].id),
    "approve",
  );
  runs[9].kind = "fine";
  await startMany(520);
  await app.advance("1h");
  await compare();

  await app.ask("POST /runs/:id/dismiss", { id: runs[7].id });
  runs[7].seen = true;
  await app.ask("POST /runs/:id/continue", { id: runs[57].id });
  await app.ended(runs[57].id);
  runs[57].kind = "fine";
  await app.ask("DELETE /runs/:id", { id: runs[123].id });
  runs.splice(123, 1);
  await compare();
  expect((await app.ask("GET /runs", { query: { q: "(124)" } })).items).toMatchObject([
    { output: "Done.", context: { order: "A-124." } },
  ]);
}, 120_000);

test("a wrong filter is named", async () => {
  const app = await operated(agents);
  await expect(app.found({ status: "done" })).rejects.toMatchObject(refusal(400, "status"));
  await expect(app.found({ since: "yesterday" })).rejects.toMatchObject(refusal(400, "since"));
});
