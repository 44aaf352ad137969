import { describe, expect, test } from "vitest";
import { MAX_REASONING_CHARS } from "../../src/model/reasoning.ts";
import { slim } from "../../src/run/slim.ts";
import { clerk, spyTool } from "../support/apps.ts";
import { after, completeOnce, connect, delta } from "./setup.ts";

describe("readable reasoning", () => {
  const details = (text) => [{ type: "reasoning.text", index: 0, text }];
  test.each([
    ["reasoning_content", (text) => ({ reasoning_content: text })],
    ["reasoning", (text) => ({ reasoning: text })],
    ["reasoning_details", (text) => ({ reasoning_details: details(text) })],
    ["two fields at once", (text) => ({ reasoning: text, reasoning_details: details(text) })],
    ["thinking parts", (text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] })],
  ])("is read from Chat's %s", async (_, piece) => {
    const events = [delta(piece("Let me ")), delta(piece("see.")), delta({ content: "Hi" }, "stop")];
    expect((await completeOnce({ events })).message).toMatchObject({ text: "Hi", reasoning: "Let me see." });
  });

  test("is read from Responses' summaries and content, also of a reply that was cut off", async () => {
    const output = [
      { type: "reasoning", summary: [{ text: "One." }, { text: "Two." }], encrypted_content: "opaque" },
      { type: "reasoning", summary: [{ text: "In short." }], content: [{ text: "At length." }] },
    ];
    const events = [{ type: "response.incomplete", response: { status: "incomplete", output } }];
    const reply = await completeOnce({ events }, { api: "responses" });
    expect(reply.message.reasoning).toBe("One.\n\nTwo.\n\nAt length.");
  });

  test("is absent when all of it is encrypted", async () => {
    const extra = { reasoning_details: [{ type: "reasoning.encrypted", data: "opaque" }] };
    expect((await completeOnce({ text: "Hi", extra })).message).not.toHaveProperty("reasoning");
  });

  test.each(["chat", "responses"])("is not sent back on %s", async (api) => {
    const { complete, server } = await connect({ calls: [{ name: "lookup" }] }, { api });
    const reply = await complete();
    await complete(after({ message: { ...reply.message, reasoning: "for people" } }));
    expect(server.requests).toHaveLength(2);
    expect(JSON.stringify(server.requests[1].body)).not.toContain("for people");
  });

  test("is stored redacted and bounded, and stays out of the transcript and of snapshots", async () => {
    const key = "sk-0123456789abcdef";
    const reasoning = `${"x".repeat(MAX_REASONING_CHARS - 10)}${key} and more`;
    const app = await clerk({
      secrets: { key },
      tools: [spyTool("look", { effect: "read" })],
      script: [{ reasoning, calls: [{ name: "look" }] }, "Done."],
    });
    const entries = await app.trace((await app.go()).id);
    const stored = entries.find(({ type }) => type === "model.replied").message.reasoning;
    expect(stored).toBe(`${"x".repeat(MAX_REASONING_CHARS - 10)}[secret] a…`);
    expect(JSON.stringify(app.seen[1].messages)).not.toContain("xxx");
    const compaction = { v: 1, at: 0, type: "context.compacted", keep: 9, text: "Summary." };
    expect(JSON.stringify(slim([...entries, compaction]))).not.toContain("xxx");
  });
});
