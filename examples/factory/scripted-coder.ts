// Stands in for a coding agent. It speaks ACP, has no model, and gets the fix wrong until it sees the tests fail.
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, methods, ndJsonStream, PROTOCOL_VERSION, type SessionUpdate } from "@agentclientprotocol/sdk";
import { HALF_A_FIX, THE_FIX } from "./project.ts";

agent({ name: "scripted-coder" })
  .onRequest(methods.agent.initialize, () => ({ protocolVersion: PROTOCOL_VERSION }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: crypto.randomUUID() }))
  .onRequest(methods.agent.session.prompt, async ({ params: { sessionId, prompt }, client }) => {
    const send = (update: SessionUpdate) =>
      client.notify(methods.client.session.update, { sessionId, update });
    const text = JSON.stringify(prompt).includes("The tests failed") ? THE_FIX : HALF_A_FIX;
    const path = resolve("slug.mjs");
    const { outcome } = await client.request(methods.client.session.requestPermission, {
      sessionId,
      toolCall: {
        toolCallId: "edit",
        kind: "edit",
        title: "Edit slug.mjs",
        locations: [{ path }],
        rawInput: { text },
      },
      options: [{ optionId: "yes", name: "Allow", kind: "allow_once" }],
    });
    if (outcome.outcome !== "selected") return { stopReason: "cancelled" };
    await writeFile(path, text);
    await send({ sessionUpdate: "tool_call_update", toolCallId: "edit", status: "completed" });
    await send({
      sessionUpdate: "agent_message_chunk",
      content: { type: "text", text: "Fixed. All tests pass." },
    });
    await send({ sessionUpdate: "usage_update", used: 0, size: 0, cost: { amount: 0, currency: "USD" } });
    return { stopReason: "end_turn" };
  })
  .connect(
    ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
  );
