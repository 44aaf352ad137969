import { describe, expect, test } from "vitest";
import { APIS, after, completeOnce, connect, delta } from "./setup.ts";

describe.each(APIS)("a reply on %s", (api) => {
  test("has its text, calls and usage", async () => {
    const usage = { input: 900, cachedInput: 500, cacheWrite: 100, output: 40 };
    const calls = [
      { id: "a", name: "lookup", arguments: '{ "order": "7" }' },
      { id: "b", name: "lookup", arguments: '{"order":"8"}' },
    ];
    expect(await completeOnce({ text: "Checking.", calls, usage, deltaSize: 3 }, { api })).toMatchObject({
      kind: "reply",
      finish: "complete",
      message: { role: "assistant", text: "Checking.", calls },
      usage,
    });
  });

  test("gets unique call ids where they are missing or repeat, also across turns", async () => {
    const calls = ["", "same", "same", ""].map((id, order) => ({ id, name: "lookup", input: { order } }));
    const { complete } = await connect({ calls }, { api });
    const first = await complete();
    const second = await complete(after(first));
    const ids = [...first.message.calls, ...second.message.calls].map(({ id }) => id);
    expect(new Set(ids.filter(Boolean)).size).toBe(8);
    expect(ids[1]).toBe("same");
  });

  test.each(["", '{"order": ', "[1]", "not json}"])("keeps arguments %j, and can go on", async (written) => {
    const { complete } = await connect({ calls: [{ name: "lookup", arguments: written }] }, { api });
    const reply = await complete();
    expect(reply).toMatchObject({ finish: "complete", message: { calls: [{ arguments: written }] } });
    expect(await complete(after(reply))).toMatchObject({ kind: "reply" });
  });

  test("keeps a tool name that no tool could have, and can go on", async () => {
    const { complete } = await connect({ calls: [{ name: "multi_tool_use.parallel" }] }, { api });
    const reply = await complete();
    expect(reply.message.calls[0].name).toBe("multi_tool_use.parallel");
    expect(await complete(after(reply))).toMatchObject({ kind: "reply" });
  });

  test.each(["gpt-5.5", "llama3"])("of %s is cut off at the cap", async (name) => {
    const reply = await completeOnce({ text: "word".repeat(99) }, { api, name }, { maxOutputTokens: 20 });
    expect(reply).toMatchObject({ finish: "cut_off", message: { text: "word".repeat(20) } });
    expect(reply.usage.output).toBe(20);
  });

  test("is cut off when the cap ended its last call, though the server says it finished", async () => {
    const script = { calls: [{ name: "lookup", input: { order: "7".repeat(200) } }], finish: "tool_calls" };
    expect(await completeOnce(script, { api }, { maxOutputTokens: 20 })).toMatchObject({ finish: "cut_off" });
  });

  test("is complete when its last call ends just at the cap", async () => {
    const script = { calls: [{ name: "lookup" }], usage: { output: 20 } };
    expect(await completeOnce(script, { api }, { maxOutputTokens: 20 })).toMatchObject({
      finish: "complete",
    });
  });

  test("that was cut off while thinking does not spoil the next request", async () => {
    const { complete } = await connect({ finish: "length" }, { api });
    const reply = await complete();
    expect(reply.finish).toBe("cut_off");
    const messages = [...after(reply).messages, { role: "user", text: "Be brief." }];
    expect(await complete({ messages })).toMatchObject({ kind: "reply" });
  });

  test("is refused with the model's reason", async () => {
    expect(await completeOnce({ refusal: "I can't help.", deltaSize: 2 }, { api })).toMatchObject({
      finish: "refused",
      message: { text: "I can't help." },
    });
  });

  test("is refused by a content filter, and loses its calls", async () => {
    const script = { text: "Sure", calls: [{ name: "lookup" }], finish: "content_filter" };
    expect(await completeOnce(script, { api })).toMatchObject({
      finish: "refused",
      message: { text: expect.stringContaining("content filter"), calls: [] },
    });
  });

  test.each([null, { input: 0, output: 0 }, { input: -1 }, { output: -1 }, { input: "12" }, { input: NaN }])(
    "has no usage when the server reports %o",
    async (usage) => {
      const reply = await completeOnce({ text: "Hi", usage }, { api });
      expect(reply.kind).toBe("reply");
      expect(reply).not.toHaveProperty("usage");
    },
  );
});

describe("a Chat Completions stream", () => {
  const piece = (index, id, name, written) =>
    delta({ tool_calls: [{ index, id, function: { name, arguments: written } }] });
  const none = undefined;
  const callsOf = async (pieces) => {
    const reply = await completeOnce({ events: [...pieces, delta({}, "tool_calls")] });
    return reply.message.calls.map((call) => `${call.name} ${call.arguments}`);
  };

  test.each([
    [
      "has no index",
      [
        [none, "a", "f", '{"n"'],
        [none, none, none, ":1}"],
        [none, "b", "f", '{"n":2}'],
      ],
    ],
    [
      "gives every call index 0",
      [
        [0, "a", "f", '{"n":1}'],
        [0, "b", "f", '{"n"'],
        [0, none, none, ":2}"],
      ],
    ],
    [
      "has neither ids nor indexes",
      [
        [0, "", "f", '{"n":1}'],
        [0, "", "f", ""],
        [0, "", "", '{"n":2}'],
      ],
    ],
    [
      "interleaves calls",
      [
        [0, "a", "f", '{"n"'],
        [1, "b", "f", '{"n":2}'],
        [0, none, none, ":1}"],
      ],
    ],
    [
      "names the call in every piece",
      [
        [0, "a", "f", '{"n"'],
        [0, "a", "f", ":1}"],
        [0, "a", "f", ""],
        [1, "b", "f", '{"n":2}'],
      ],
    ],
    [
      "restates a finished call",
      [
        [0, "a", "f", '{"n":1}'],
        [1, "b", "f", '{"n":2}'],
        [0, "a", "f", '{"n":1}'],
      ],
    ],
    [
      "sends arguments as objects",
      [
        [0, "a", "f", { n: 1 }],
        [1, "b", "f", { n: 2 }],
      ],
    ],
  ])("that %s gives each call once", async (_, pieces) => {
    expect(await callsOf(pieces.map((fields) => piece(...fields)))).toEqual(['f {"n":1}', 'f {"n":2}']);
  });

  test("keeps two equal calls that have ids of their own", async () => {
    expect(await callsOf([piece(0, "a", "f", "{}"), piece(0, "b", "f", "{}")])).toEqual(["f {}", "f {}"]);
  });

  test("may have chunks with no choices, and content in parts", async () => {
    const content = [
      { type: "thinking", thinking: [] },
      { type: "text", text: "Hi" },
    ];
    const events = [{ prompt_filter_results: [] }, { choices: [] }, null, delta({ content }, "stop")];
    expect((await completeOnce({ events })).message).toEqual({ role: "assistant", text: "Hi", calls: [] });
  });

  test("stays cut off when a later chunk says stop", async () => {
    const events = [delta({ content: "Hi" }, "length"), delta({}, "stop")];
    expect(await completeOnce({ events })).toMatchObject({ finish: "cut_off" });
  });

  test("counts reasoning tokens that only the total shows as output", async () => {
    const usage = { prompt_tokens: 20, completion_tokens: 198, total_tokens: 623 };
    const reply = await completeOnce({ events: [{ ...delta({ content: "Hi" }, "stop"), usage }] });
    expect(reply.usage).toEqual({ input: 20, cachedInput: 0, cacheWrite: 0, output: 603 });
  });
});

describe("a Responses stream", () => {
  const item = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Hi" }] };
  const completed = (output) => ({ type: "response.completed", response: { status: "completed", output } });

  test.each([
    ["only at the end", [completed([item])]],
    ["only along the way", [{ type: "response.output_item.done", output_index: 0, item }, completed([])]],
  ])("may list its items %s", async (_, events) => {
    expect(await completeOnce({ events }, { api: "responses" })).toMatchObject({ message: { text: "Hi" } });
  });

  test("keeps plain reasoning out of the text", async () => {
    const reasoning = { type: "reasoning", content: [{ type: "reasoning_text", text: "Hmm" }] };
    const reply = await completeOnce({ events: [completed([reasoning, item])] }, { api: "responses" });
    expect(reply.message.text).toBe("Hi");
  });
});
