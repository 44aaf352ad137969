import { expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { traced } from "./collector.ts";

test("a run logs its start, each wait and its end, and nothing for a turn", async () => {
  const tools = [spyTool("look", { effect: "read" }), spyTool("pay")];
  const app = await clerk({ tools, script: [calls("look"), calls("pay"), "Done."] });
  await app.go();
  const about = { level: "info", runId: (await app.answer("approve")).id, agent: "clerk" };
  expect(app.logs).toEqual([
    { ...about, message: "A run started." },
    { ...about, message: "A run waits.", for: "approval", until: expect.any(String) },
    { ...about, message: "A run ended.", status: "succeeded" },
  ]);
});

test("a tool's lines have the run's id and no secret, and BELAY_LOG_LEVEL drops the lesser ones", async () => {
  const run = async (_input, { log, secret }) => {
    const key = await secret("key");
    const fields = { runId: "other", error: new Error(`bad ${key}`), big: 1n };
    fields.self = fields;
    log("info", "Looking.");
    log("warn", `Used ${key} for Ada.`, fields);
  };
  const app = await traced(
    { BELAY_LOG_LEVEL: "warn" },
    {
      secrets: { key: () => "sk-0123456789" },
      redact: (text) => text.replace("Ada", "a customer"),
      tools: [spyTool("look", { effect: "read", run })],
      script: [calls("look"), "Done."],
    },
  );
  const { id: runId } = await app.run("clerk", "Go.");
  const line = { level: "warn", message: "Used [secret] for a customer.", runId, agent: "clerk" };
  expect(app.logs).toEqual([
    { ...line, error: "bad [secret]", big: 1, self: expect.stringContaining("Circular") },
  ]);
});

test("an unknown BELAY_LOG_LEVEL is refused", () =>
  expect(traced({ BELAY_LOG_LEVEL: "loud" })).rejects.toThrow(/must be one of debug, info/));
