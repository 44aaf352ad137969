import { onTestFinished } from "vitest";
import { openai } from "../../src/model/openai.ts";
import { startModelServer } from "../support/model-server.ts";

export const APIS = ["chat", "responses"];

export const lookup = {
  name: "lookup",
  description: "Look up an order.",
  parameters: { type: "object", properties: { order: { type: "string" } } },
};

export const question = { role: "user", text: "Where is order 7?" };

export function request(overrides = {}) {
  return {
    instructions: "Help the customer.",
    messages: [question],
    tools: [lookup],
    maxOutputTokens: 1000,
    cacheKey: "run-1",
    signal: new AbortController().signal,
    ...overrides,
  };
}

/** `script` is a function, or the one reply to give every time. */
export async function standIn(script, serverOptions?) {
  const server = await startModelServer(typeof script === "function" ? script : () => script, serverOptions);
  onTestFinished(server.stop);
  return server;
}

export async function connect(script, { name = "gpt-5.5", ...options } = {}) {
  const server = await standIn(script);
  const client = openai(name, options).connect(server.env);
  return { server, complete: (overrides?) => client.complete(request(overrides)) };
}

export async function completeOnce(script, options?, overrides?) {
  return (await connect(script, options)).complete(overrides);
}

/** The transcript after a reply, as it comes back from storage, with a result for each call. */
export function after(reply, messages = [question]) {
  const results = reply.message.calls.map(({ id }) => ({ role: "tool", callId: id, text: "shipped" }));
  return { messages: [...messages, JSON.parse(JSON.stringify(reply.message)), ...results] };
}

export const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
