import { getEventListeners } from "node:events";
import { describe, expect, test } from "vitest";
import { openai } from "../../src/model/openai.ts";
import { toEventStream } from "../support/model-server.ts";
import { APIS, completeOnce, connect, delta, request, standIn } from "./setup.ts";

const fault = (passing, mayBeBilled, cause) => ({
  kind: "fault",
  passing,
  mayBeBilled,
  cause: expect.stringMatching(cause),
});

describe.each(APIS)("on %s", (api) => {
  test.each([408, 409, 429, 500, 503, 529])(
    "a %i passes, is free and is not retried here",
    async (status) => {
      const { server, complete } = await connect({ status, error: "Try later." }, { api });
      expect(await complete()).toEqual(fault(true, false, /Try later/));
      expect(server.requests).toHaveLength(1);
    },
  );

  test.each([
    [429, { type: "insufficient_quota", code: "credit_balance_exhausted" }, /Add credit/],
    [429, { code: "project_spend_limit_exceeded" }, /Add credit/],
    [402, "Insufficient Balance", /Add credit/],
    [429, { code: "rate_limit_exceeded", message: "Request too large for gpt-5.5" }, /send less/],
    [403, "Not in your region", /may use this model/],
    [404, { code: "model_not_found" }, /Check its name/],
    [400, { code: "context_length_exceeded" }, /too long/],
    [500, { type: "exceed_context_size_error" }, /too long/],
    [400, "This model's maximum context length is 4096 tokens.", /too long/],
    [400, { code: "content_filter" }, /content filter/],
    [422, "Unknown field", /Check the model's options.*Unknown field/],
  ])("a %i with %j lasts, and says what to do", async (status, error, advice) => {
    const overflow = advice.test("too long") || undefined;
    expect(await completeOnce({ status, error }, { api })).toEqual({
      ...fault(false, false, advice),
      overflow,
    });
  });

  test.each([
    [{ "retry-after": "7" }, 7000],
    [{ "retry-after": "7", "retry-after-ms": "250" }, 250],
    [{ "retry-after": "soon", "retry-after-ms": "-1" }, undefined],
  ])("%j asks for a wait of %s ms", async (headers, ms) => {
    expect((await completeOnce({ status: 429, headers }, { api })).retryAfterMs).toBe(ms);
  });

  test("a wrong key lasts, and its echo is removed", async () => {
    const outcome = await completeOnce({ text: "Hi" }, { api, apiKey: "wrong-secret" });
    expect(outcome).toEqual(fault(false, false, /key was refused.*provided: \[key\]/));
  });

  test("a cause is short, and holds no part of the key", async () => {
    const echo = ({ headers }) => ({ status: 500, error: `sk-ab***yz ${headers.authorization.repeat(500)}` });
    const { cause } = await completeOnce(echo, { api });
    expect(cause.length).toBeLessThan(600);
    expect(cause).not.toMatch(/stand-in|sk-ab|yz/);
  });

  test("a server that is down passes and is free", async () => {
    const { server, complete } = await connect({}, { api });
    await server.stop();
    expect(await complete()).toEqual(fault(true, false, /could not be reached/));
  });

  test("a connection lost after the request arrived may be billed", async () => {
    const { server, complete } = await connect(() => server.stop().then(() => ({})), { api });
    expect(await complete()).toEqual(fault(true, true, /connection/));
  });

  test("a redirect is not followed", async () => {
    const other = await standIn({ text: "Hi" }, { keyless: true });
    const headers = { location: `${other.url}/${api === "chat" ? "chat/completions" : api}` };
    expect(await completeOnce({ status: 307, headers }, { api })).toEqual(fault(false, false, /redirected/));
    expect(other.requests).toEqual([]);
  });

  test.each([
    ["text/html", "<h1>Welcome</h1>"],
    ["application/json", '{"choices":[]}'],
  ])("a 200 of %s lasts", async (type, body) => {
    const script = { headers: { "content-type": type }, writes: [body] };
    expect(await completeOnce(script, { api })).toEqual(fault(false, true, /not an event stream/));
  });

  test.each([
    ["breaks", { broken: true }, /connection/],
    ["ends with no finish", { broken: "quietly" }, /before the reply was finished/],
    ["is empty", { writes: [] }, /before the reply was finished/],
    ["is garbled", { writes: ["data: {oops\n\n"] }, /malformed/],
    ["carries a server error", { error: { code: "server_error", message: "Sorry" } }, /Sorry/],
    ["carries a rate limit", { error: { code: 429, message: "Busy" } }, /rate limit/],
    ["stalls", { stall: true }, /raise its stallTimeout/],
    ["never starts", { stall: "headers" }, /raise its stallTimeout/],
  ])("a stream that %s passes, and may be billed", async (_, trouble, cause) => {
    const script = { calls: [{ name: "lookup" }], ...trouble };
    const options = { api, stallTimeout: trouble.stall ? "50ms" : "1m" };
    expect(await completeOnce(script, options)).toEqual(fault(true, true, cause));
  });

  test.each([
    [{ code: "context_length_exceeded" }, /too long/],
    [{ code: "insufficient_quota" }, /Add credit/],
    [{ code: "invalid_prompt" }, /refused the request/],
  ])("%j inside a stream lasts", async (error, advice) => {
    expect(await completeOnce({ error }, { api })).toMatchObject(fault(false, true, advice));
  });

  test("an abort gives its reason, whether it comes during the request or before", async () => {
    const controller = new AbortController();
    const script = () => {
      setTimeout(() => controller.abort(new Error("The step ran out of time.")), 20);
      return { text: "Hi", stall: true };
    };
    const { server, complete } = await connect(script, { api });
    const aborted = fault(true, true, /^The step ran out of time\.$/);
    expect(await complete({ signal: controller.signal })).toEqual(aborted);
    expect(await complete({ signal: controller.signal })).toEqual(aborted);
    expect(server.requests).toHaveLength(1);
  });

  test("a request leaves no listener on its signal", async () => {
    const { signal } = new AbortController();
    await completeOnce({ text: "Hi" }, { api }, { signal });
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

test("a comment in the stream is a sign of life", async () => {
  const writes = [
    ...Array(60).fill(": working\n\n"),
    toEventStream("chat", [delta({ content: "Hi" }, "stop")]),
  ];
  expect(await completeOnce({ writes, pauseMs: 20 }, { stallTimeout: "1s" })).toMatchObject({
    kind: "reply",
  });
});

test("a stall after the finish is still a fault", async () => {
  const script = { events: [delta({ content: "Hi" }, "stop")], stall: true };
  expect(await completeOnce(script, { stallTimeout: "50ms" })).toEqual(fault(true, true, /sent nothing/));
});

test.each(["error", "insufficient_system_resource"])("a finish of %s is a fault", async (reason) => {
  const events = [delta({ content: "Hi" }, reason)];
  expect(await completeOnce({ events })).toEqual(fault(true, true, reason));
});

test("an error event on Responses is a fault", async () => {
  const events = [{ type: "error", code: "server_error", message: "Sorry" }];
  expect(await completeOnce({ events }, { api: "responses" })).toEqual(fault(true, true, /Sorry/));
});

test("a rate limit that speaks of a quota passes", async () => {
  const error = { code: 429, status: "RESOURCE_EXHAUSTED", message: "You exceeded your current quota" };
  expect(await completeOnce({ status: 429, error })).toEqual(fault(true, false, /rate limit/));
});

test("a server that wants a key and got none says how to give one", async () => {
  const server = await standIn({});
  const outcome = await openai("llama3", { baseURL: server.url }).connect({}).complete(request());
  expect(outcome).toEqual(fault(false, false, /Set the model's apiKey/));
});
