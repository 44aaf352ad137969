import * as fc from "fast-check";
import { expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";

const MB = 1024 * 1024;
const readOn = (preview) => JSON.parse(/call read_stored with (\{.*?\});/.exec(preview)[1]);
const withoutFooter = (page) => page.slice(0, page.lastIndexOf("\n["));
const fetching = (result, script, options = {}) =>
  clerk({ tools: [spyTool("get", { effect: "read", run: () => result })], script, ...options });

test.for([5, 30])("a result of %i MB finishes, and the model can read any part of it", async (megabytes) => {
  const half = "0123456789abcdef".repeat((megabytes * MB) / 32);
  const app = await fetching(`${half}<middle>${half}<end>`, ({ turn, results }) => {
    if (turn !== 2) return turn === 1 ? calls("get") : "Done.";
    const { id } = readOn(results[0]);
    const reads = [
      { offset: half.length, length: 8 },
      { find: "<end>" },
      { find: "absent" },
      { offset: 900 * MB },
    ];
    return calls(...reads.map((read) => ["read_stored", { id, ...read }]));
  });
  const run = await app.go();
  const [preview, middle, end, absent, beyond] = app.results();
  expect(run.status).toBe("succeeded");
  expect(preview.length).toBeLessThan(3000);
  expect(withoutFooter(middle)).toBe("<middle>");
  expect(end).toMatch(/def<end>\n\[.*This is the end/);
  expect(absent).toContain("Not found");
  expect(beyond).toContain("nothing at or after");
  expect(JSON.stringify(await app.trace(run.id)).length).toBeLessThan(20_000);
});

test("pages of any size join up to the whole text, whatever its characters", async () => {
  const cases = fc.tuple(
    fc.string({ unit: "grapheme", minLength: 1, maxLength: 20 }),
    fc.integer({ min: 9000, max: 60_000 }),
  );
  await fc.assert(
    fc.asyncProperty(cases, async ([piece, length]) => {
      const text = `\uFEFF${piece}`.repeat(Math.ceil(70_000 / Buffer.byteLength(`\uFEFF${piece}`)));
      const app = await fetching(text, ({ turn, results }) => {
        if (turn === 1) return calls("get");
        const next =
          turn === 2 ? readOn(results[0]).offset : /next offset is (\d+)\.\]$/.exec(results.at(-1))?.[1];
        return next
          ? calls(["read_stored", { id: readOn(results[0]).id, offset: Number(next), length }])
          : "Done.";
      });
      await app.go();
      expect(app.results().map(withoutFooter).join("") === text).toBe(true);
    }),
    { seed: 11, numRuns: 15 },
  );
});

test("a write whose result is over 32 MB is still done, and the model is told of the limit", async () => {
  const app = await clerk({
    tools: [spyTool("put", { approval: false, run: () => "x".repeat(33 * MB) })],
    script: [calls("put"), "Done."],
  });
  expect((await app.go()).report.done).toHaveLength(1);
  expect(app.results()[0]).toContain("the limit is 32 MB");
});

test("a large input is read in the same way, and by its own run only", async () => {
  let id;
  const app = await fetching("", ({ turn, input }) => {
    id ??= readOn(input).id;
    return turn === 1 ? calls(["read_stored", { id, find: "secret" }]) : "Done.";
  });
  await app.run("clerk", `${"x".repeat(MB)} secret`);
  expect(app.results()[0]).toContain("secret");
  await app.go();
  expect(app.results()[0]).toContain("no stored text");
});

test("a turn of many large results stays far below a request's limit in Redis", async () => {
  const many = calls(...Array.from({ length: 100 }, (_, n) => ["get", { n }]));
  const app = await fetching("x".repeat(45_000), [many, "Done."]);
  const run = await app.go();
  expect(app.results()).toHaveLength(100);
  expect(JSON.stringify(await app.trace(run.id)).length).toBeLessThan(MB);
});
