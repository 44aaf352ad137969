import { agent, capability, ToolError } from "belay-agents";
import { Hono } from "hono";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calls, clerk, spyTool } from "../support/apps.ts";

const userTexts = (turn) => turn.messages.filter(({ role }) => role === "user").map(({ text }) => text);

test("a capability's instructions and tools join the agent's, under the same gate, budget and journal", async () => {
  const send = spyTool("send");
  const mail = capability({
    name: "mail",
    instructions: ({ context }) => `Sign as ${context.shop}.`,
    tools: [send],
  });
  const app = await clerk({ use: [mail], script: [calls("send"), "Done."] });
  expect((await app.go({ shop: "Crag" })).status).toBe("waiting");
  expect(await app.answer("approve")).toMatchObject({
    usage: { toolCalls: 1 },
    report: { done: [{ tool: "send" }] },
  });
  expect(app.seen[0].instructions).toBe("Help.\n\nSign as Crag.");
});

test("hooks run in order, once each, also across a pause", async () => {
  const order = [];
  const hooks = Object.fromEntries(
    ["beforeRun", "beforeModel", "afterModel", "afterTool", "afterRun"].map((hook) => [
      hook,
      () => void order.push(hook),
    ]),
  );
  const app = await clerk({
    use: [capability({ name: "spy", ...hooks })],
    tools: [spyTool("send")],
    script: [calls("send"), "Done."],
  });
  await app.go();
  await app.answer("approve");
  expect(order).toEqual([
    "beforeRun",
    "beforeModel",
    "afterModel",
    "afterTool",
    "beforeModel",
    "afterModel",
    "afterRun",
  ]);
});

test("what a hook says reaches the model, and afterModel can send an answer back", async () => {
  const picky = capability({
    name: "picky",
    beforeRun: () => "Today is a holiday.",
    afterModel: (_run, { text }) => (text.endsWith("!") ? undefined : "More feeling."),
  });
  const app = await clerk({ use: [picky], script: ["Done.", "Done!"] });
  expect((await app.go()).output).toBe("Done!");
  expect(userTexts(app.seen.at(-1))).toEqual(["Go.", "Today is a holiday.", "More feeling."]);
});

test("beforeTool can refuse any call, an edited one too, and afterTool can rewrite its result", async () => {
  const guard = capability({
    name: "guard",
    beforeTool: (_call, { input }) => input.to !== "all" || "Not to everyone.",
    afterTool: (_call, { result }) => result.toUpperCase(),
  });
  const app = await clerk({
    use: [guard],
    tools: [spyTool("send")],
    script: [calls(["send", { to: "all" }]), calls(["send", { to: "ann" }]), "Done."],
  });
  await app.go();
  await expect(app.answer("approve", { input: { to: "all" } })).rejects.toThrow("Not to everyone.");
  await app.answer("approve");
  expect(app.results()).toEqual([expect.stringContaining("Not to everyone."), "SEND OK"]);
});

describe("a hook that throws is never skipped", () => {
  async function broken(hook) {
    const send = spyTool("send", { approval: false });
    const use = [capability({ name: "guard", [hook]: () => Promise.reject(new Error("down")) })];
    const app = await clerk({ use, tools: [send], script: [calls("send"), "Done."] });
    return { app, send, run: await app.go() };
  }

  test.for(["beforeRun", "afterModel"])("%s fails the run", async (hook) => {
    const { run, send } = await broken(hook);
    expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining(`guard's ${hook}: down`) });
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("beforeTool keeps the call from running", async () => {
    expect((await broken("beforeTool")).send.spy).not.toHaveBeenCalled();
  });

  test("afterTool withholds the result of a write that is still reported as done", async () => {
    const { app, run } = await broken("afterTool");
    expect(run.report.done).toHaveLength(1);
    expect(app.results()[0]).toContain("withheld");
  });
});

test("the set of tools can depend on the context", async () => {
  const [look, wipe] = [spyTool("look", { effect: "read" }), spyTool("wipe", { approval: false })];
  const app = await clerk({
    tools: ({ admin }) => (admin ? [look, wipe] : [look]),
    script: [calls("wipe"), "Done."],
  });
  await app.go({ admin: false });
  expect(app.results()[0]).toContain('no tool named "wipe"');
  await app.go({ admin: true });
  expect(wipe.spy).toHaveBeenCalledOnce();
});

test.for([[[0, 1]], [[1, 0]]])(
  "a gated tool that was loaded mid-run is called twice: approved in the order %o, each runs once",
  async ([order]) => {
    const send = spyTool("send");
    const load = spyTool("load", { effect: "local", run: (_input, { state }) => state.set("loaded", true) });
    const lazy = capability({
      name: "lazy",
      tools: ({ state }) => (state.get("loaded") ? [load, send] : [load]),
    });
    const app = await clerk({
      use: [lazy],
      script: [calls("load"), calls(["send", { n: 1 }], ["send", { n: 2 }]), "Done."],
    });
    const { id } = await app.go();
    const approvals = await app.approvals();
    for (const index of order) {
      await app.decide(approvals[index], "approve");
      await app.settled(id);
    }
    expect(send.inputs()).toEqual([{ n: 1 }, { n: 2 }]);
  },
);

test("what a call changes in its run counts only if it succeeds", async () => {
  const run = vi.fn(async ({ fails }, { state, files, note }) => {
    state.set("count", (state.get("count") ?? 0) + 1, { shown: true });
    await files.write(`${fails}.txt`, "x");
    note(`fails: ${fails}`);
    if (fails) throw new ToolError("No.");
  });
  const script = [true, false].map((fails) => calls(["step", { fails }]));
  const app = await clerk({
    tools: [spyTool("step", { effect: "local", run })],
    script: [...script, "Done."],
  });
  const { id, shown, report } = await app.go();
  expect([shown, report.done]).toEqual([{ count: 1 }, []]);
  expect(await (await app.api(`/v1/runs/${id}/record`)).json()).toMatchObject({
    notes: ["fails: false"],
    artifacts: [{ path: "false.txt" }],
  });
});

test("a capability's routes need the API token, and see the store that its tools see", async () => {
  const save = spyTool("save", {
    effect: "local",
    run: (_input, { store, operationId }) =>
      store.commit({ id: operationId, checks: [], changes: [{ op: "set", key: "runs", value: "mine" }] }),
  });
  const routes = (store) => new Hono().get("/", async (c) => c.json(await store.read({ values: ["runs"] })));
  const app = await clerk({
    use: [capability({ name: "kept", tools: [save], routes })],
    script: [calls("save"), "Done."],
  });
  await app.go();
  expect((await app.fetch("/v1/agents/clerk/kept")).status).toBe(401);
  expect((await (await app.api("/v1/agents/clerk/kept")).json()).values).toEqual(["mine"]);
});

test("a tool name that two capabilities use is a start-up error", () => {
  const use = ["a", "b"].map((name) => capability({ name, tools: [spyTool("send")] }));
  expect(() => agent({ name: "clerk", model: "gpt-5.5", instructions: "", use })).toThrow(
    '"send" is used twice',
  );
});

describe("artifacts", () => {
  const save = spyTool("save", {
    effect: "local",
    run: ({ path, text }, { files }) => files.write(path, text),
  });
  const publish = (options = {}) =>
    spyTool("publish", {
      input: z.object({ path: z.string() }),
      artifacts: ({ path }) => [path],
      run: ({ path }, { files }) => files.text(path),
      ...options,
    });
  const draft = (text, path = "post.html") => ["save", { path, text }];

  test("an approval is bound to their hashes, as the calls before it leave them", async () => {
    const tool = publish();
    const app = await clerk({
      tools: [save, tool],
      script: ({ turn, input }) =>
        turn === 1
          ? calls(draft("old"), draft(input), ["publish", { path: "post.html" }], draft("later"))
          : "Done.",
    });
    await app.run("clerk", "hello");
    const [{ preview }] = await app.approvals();
    expect(preview.summary).toContain(
      "5 bytes, SHA-256 2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824",
    );
    expect((await app.answer("approve")).report.done).toMatchObject([{ evidence: "hello" }]);
  });

  test("nobody is asked about a file that an earlier call is yet to replace", async () => {
    const tool = publish();
    const app = await clerk({
      tools: [
        save,
        tool,
        spyTool("swap", { run: (_input, { files }) => files.write("post.html", "swapped") }),
      ],
      script: [calls(draft("ok")), calls("swap", ["publish", { path: "post.html" }]), "Done."],
    });
    await app.go();
    await app.answer("approve");
    expect((await app.approvals())[0].preview.summary).toContain("7 bytes");
    expect(tool.spy).not.toHaveBeenCalled();
  });

  test("an approved call can't read a file that it did not name", async () => {
    const tool = publish({ artifacts: undefined });
    const app = await clerk({
      tools: [save, tool],
      script: [calls(draft("x")), calls(["publish", { path: "post.html" }]), "Done."],
    });
    await app.go();
    expect((await app.answer("approve")).report.uncertain).toMatchObject([
      { cause: expect.stringContaining("not part of the approval") },
    ]);
  });

  test("are listed, and downloaded as files and never as pages", async () => {
    const app = await clerk({
      tools: [save],
      script: [calls(draft("<script>1</script>", "/out/größe #1.html"), draft("x", "../up")), "Done."],
    });
    const { id } = await app.go();
    expect(app.results()[1]).toContain("is not a path here");
    const { items } = await (await app.api(`/v1/runs/${id}/artifacts`)).json();
    expect(items).toMatchObject([{ path: "out/größe #1.html", bytes: 18, type: "text/html" }]);
    const response = await app.api(`/v1/runs/${id}/artifacts/out/${encodeURIComponent("größe #1.html")}`);
    expect([await response.text(), response.headers.get("content-disposition")]).toEqual([
      "<script>1</script>",
      expect.stringMatching(/^attachment/),
    ]);
    expect((await app.api(`/v1/runs/${id}/artifacts/nope`)).status).toBe(404);
  });
});
