// Other tests pass because the stand-in accepts their requests, so it must be seen to refuse.
import { describe, expect, test } from "vitest";
import { APIS, after, completeOnce, connect, lookup, question } from "./setup.ts";

const refusal = (cause) => ({ kind: "fault", passing: false, cause: expect.stringMatching(cause) });

describe.each(APIS)("the stand-in on %s refuses", (api) => {
  const asked = { role: "assistant", text: "", calls: [{ id: "a", name: "lookup", arguments: "{}" }] };
  const result = { role: "tool", callId: "a", text: "shipped" };

  test.each([
    ["a call with no result", { messages: [question, asked, question] }, /No result/],
    ["a call with two results", { messages: [question, asked, result, result] }, /No tool call awaits/],
    [
      "an SVG",
      { messages: [{ ...question, media: [{ name: "a", type: "image/svg", base64: "AAAA" }] }] },
      /supported type/,
    ],
    [
      "broken base64",
      { messages: [{ ...question, media: [{ name: "a", type: "image/png", base64: "A" }] }] },
      /Invalid base64/,
    ],
    ["a dotted tool name", { tools: [{ ...lookup, name: "shop.lookup" }] }, /Invalid tool name/],
    [
      "a schema that is no object",
      { tools: [{ ...lookup, parameters: { type: "string" } }] },
      /Invalid schema/,
    ],
  ])("%s", async (_, overrides, cause) => {
    expect(await completeOnce({}, { api }, overrides)).toMatchObject(refusal(cause));
  });

  test("an opaque field that changed", async () => {
    const { complete } = await connect({ calls: [{ name: "lookup", extra: { seal: "whole" } }] }, { api });
    const changed = JSON.parse(JSON.stringify(after(await complete())).replace("whole", "torn"));
    expect(await complete(changed)).toMatchObject(refusal(/'seal' must be passed back/));
  });
});

test("the stand-in refuses a call without its reasoning", async () => {
  const { complete } = await connect({ calls: [{ name: "lookup" }] }, { api: "responses" });
  const reply = await complete();
  reply.message.native.data.shift();
  expect(await complete(after(reply))).toMatchObject(refusal(/without its required item/));
});
