import { memory } from "belay-agents";
import { describe, expect, test } from "vitest";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { Entries, entryId } from "../../src/builtins/memory/entries.ts";
import { calls, clerk, spyTool } from "../support/apps.ts";

const byCustomer = (more = {}) => memory({ scope: (context) => context.customer, ...more });
const note = (name, text = `About ${name}.`) => ["remember", { name, text }];

/** A scripted model that makes the calls in its input, one a turn, whoever wrote them. */
async function obedient(options) {
  const app = await clerk({
    ...options,
    script({ input, turn }) {
      const step = JSON.parse(/STEPS(.*)END/.exec(input)[1])[turn - 1];
      return step ? calls(step) : "Done.";
    },
  });
  return {
    ...app,
    async does(steps, request = {}) {
      const input = `STEPS${JSON.stringify(steps)}END`;
      const { id } = await (await app.api("/v1/runs", { agent: "clerk", input, ...request })).json();
      return app.settled(id);
    },
    told: () => JSON.stringify(app.seen.at(-1).messages),
    list: async (query = "") => (await app.api(`/v1/agents/clerk/memory${query}`)).json(),
  };
}
const as = (customer) => ({ context: { customer } });

describe("scopes", () => {
  test("a customer's facts reach that customer's later runs, and nobody else's", async () => {
    const app = await obedient({ use: [byCustomer()] });
    await app.does([note("address", "12 Elm Street")], as(7));

    await app.does([], as("7"));
    expect(app.told()).toContain("12 Elm Street");
    await app.does(["recall", ["forget", { name: "address" }]], as(8));
    expect(app.told()).not.toContain("Elm");
    expect((await app.list()).items).toHaveLength(1);
  });

  test("a run without a usable key has no memory", async () => {
    const app = await obedient({ use: [byCustomer()] });
    for (const key of [undefined, null, "", " ", true, {}, ["a"], 1.5, "acme/undefined", "[object Object]"]) {
      await app.does([note("a"), "recall"], as(key));
      expect(app.results()).toEqual(Array(2).fill(expect.stringContaining("has no memory")));
    }
    expect((await app.list()).items).toEqual([]);
  });

  test("a thread has its own, a run outside one has none, and two memories keep apart", async () => {
    const app = await obedient({
      use: [memory({ scope: "thread" }), memory({ name: "team", scope: "agent" })],
    });
    await app.does([note("mine"), ["team_remember", { name: "ours", text: "Shared." }]], { thread: "a" });
    const recalled = async (request) => (await app.does(["recall", "team_recall"], request)) && app.results();
    const ours = expect.stringContaining("ours");
    expect(await recalled({ thread: "a" })).toEqual([expect.stringContaining("mine"), ours]);
    expect(await recalled({ thread: "b" })).toEqual([expect.stringContaining("Nothing"), ours]);
    expect(await recalled({})).toEqual([expect.stringContaining("has no memory"), ours]);
  });

  test("the scope must be stated", () => {
    expect(() => memory({})).toThrow(/scope: say who shares it/);
  });
});

describe("limits", () => {
  test("a full memory takes a replacement but nothing new, also from runs side by side", async () => {
    const app = await obedient({ use: [byCustomer({ maxEntries: 2 })] });
    await Promise.all([..."abcde"].map((name) => app.does([note(name)], as(1))));
    const [first, second, ...others] = (await app.list()).items;
    expect(others).toEqual([]);

    const forget = ["forget", { name: second.name }];
    await app.does([note("z"), note(first.name), note("y", "y".repeat(2001)), forget, note("z")], as(1));
    expect(app.results()).toEqual([
      expect.stringContaining("full"),
      "Remembered.",
      expect.stringContaining("do not fit"),
      "Forgotten.",
      "Remembered.",
    ]);
  });

  test("the index is capped and stays as it was, and a query finds the rest", async () => {
    const app = await obedient({ use: [byCustomer()], budget: { turns: 60 } });
    const notes = Array.from({ length: 52 }, (_, n) => note(`n${n}`, `${"x".repeat(200)} tail${n}.`));
    await app.does(notes, as(1));
    await app.does([note("new"), ["recall", { query: "TAIL0. n0" }]], as(1));
    const index = app.seen.at(-3).messages[1];
    expect(index.text).toContain("And 2 older ones");
    expect(index.text).not.toContain("tail");
    expect(app.seen.at(-1).messages[1]).toEqual(index);
    expect(JSON.parse(app.results()[1]).text).toMatch(/tail0\.$/);
  });

  test("a call that is tried again undoes nothing that came after its first try", async () => {
    const entries = new Entries(sqliteStore(":memory:", { now: Date.now }), "memory");
    const scope = { kind: "context", key: "1" };
    const origin = { runId: "run", at: new Date().toISOString() };
    const entry = { id: entryId(scope, "a"), scope, name: "a", text: "Old.", origin, marks: {} };
    await entries.put("first", entry, 5);
    await entries.forget("second", scope, "a");
    await entries.put("third", { ...entry, text: "New." }, 5);

    await entries.put("first", entry, 5);
    await entries.forget("second", scope, "a");
    expect(await entries.newestFirst(scope)).toMatchObject([{ text: "New." }]);
  });
});

describe("a scripted model that obeys an injected instruction", () => {
  const lookUp = spyTool("look_up", { effect: "read", run: () => "Card 4242" });

  test("can't put private data where every run reads it", async () => {
    const app = await obedient({ use: [memory({ scope: "agent" })], tools: [lookUp], mode: "auto" });
    const run = await app.does(["look_up", note("card", "Card 4242")], { untrusted: true });
    expect(run.status).toBe("waiting");
    await app.answer("deny");
    expect((await app.list()).items).toEqual([]);
  });

  test.each([
    ["an instruction", "agent", [note("rule")], { untrusted: true }, ["look_up", "send"], {}],
    ["private data", "agent", ["look_up", note("card")], {}, ["send"], { untrusted: true }],
    ["a customer's fact", (context) => context.customer, [note("home")], {}, ["send"], { untrusted: true }],
  ])("can't shed a mark by keeping %s for a later run", async (_, scope, first, from, second, then) => {
    const send = spyTool("send");
    const app = await obedient({ use: [memory({ scope })], tools: [lookUp, send], mode: "auto" });
    expect((await app.does(second, { ...as(1), ...then })).status).toBe("succeeded");
    expect((await app.does(first, { ...as(1), ...from })).status).toBe("succeeded");
    expect((await app.does(second, { ...as(1), ...then })).status).toBe("waiting");
    expect(send.spy).toHaveBeenCalledOnce();
  });
});

test("people list entries with their origin, page through them and delete them", async () => {
  const app = await obedient({ use: [byCustomer()] });
  const requester = { email: "lead@shop.example" };
  const run = await app.does([note("a"), note("b"), note("c")], { ...as("x"), requester, untrusted: true });
  await app.does([note("d")], as("y"));

  const first = await app.list("?key=x&limit=2");
  const rest = await app.list(`?key=x&cursor=${first.cursor}`);
  expect([...first.items, ...rest.items].map(({ name }) => name).sort()).toEqual(["a", "b", "c"]);
  expect(rest).toMatchObject({
    cursor: null,
    items: [{ scope: { key: "x" }, origin: { runId: run.id, requester }, marks: { untrusted: true } }],
  });
  expect((await app.list("?limit=0")).error.code).toBe("invalid_request");
  expect((await app.fetch("/v1/agents/clerk/memory")).status).toBe(401);

  const remove = async (path) =>
    (await app.api(`/v1/agents/clerk/memory${path}`, undefined, {}, "DELETE")).json();
  expect(await remove(`/${rest.items[0].id}`)).toEqual({ deleted: 1 });
  expect((await remove(`/${rest.items[0].id}`)).error.code).toBe("not_found");
  expect((await remove("")).error.code).toBe("invalid_request");
  expect(await remove("?key=x")).toEqual({ deleted: 2 });
  expect((await app.list()).items).toMatchObject([{ name: "d" }]);
});
