import { agent, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { telemetryChecks } from "../../node/doctor/telemetry.ts";
import { timelineOf } from "../../src/records/timeline.ts";
import { BATCH, batchesOf } from "../../src/telemetry/batches.ts";
import { encodeSpan } from "../../src/telemetry/otlp.ts";
import { readTelemetry } from "../../src/telemetry/settings.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { flat, startCollector, traced } from "./collector.ts";

const CONTENT = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
const ids = (spans) => spans.map((span) => span.spanId ?? span.id).sort();
const roots = (collector) => collector.spans.filter((span) => !span.parentSpanId);
const arrived = (collector, count = 1) => eventually(() => expect(roots(collector)).toHaveLength(count));
const passTime = (app, check) =>
  eventually(async () => {
    await app.advance("40s");
    check();
  });

/** Every piece of content has "private" in it. */
const talkative = () => ({
  tools: [
    spyTool("look", { effect: "read", run: () => "private result" }),
    spyTool("fail", { effect: "read", run: () => Promise.reject(new Error("private error")) }),
  ],
  done: [{ name: "polite", run: () => true }],
  script: [
    {
      ...calls(["look", { for: "private argument" }], "fail", "a private name"),
      reasoning: "private thought",
      usage: { input: 70, output: 30 },
    },
    "private answer",
  ],
});

describe("an export", () => {
  test("follows the GenAI conventions, and holds no content", async () => {
    const collector = await startCollector();
    const env = {
      ...collector.env,
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20abc==",
      OTEL_RESOURCE_ATTRIBUTES: "deployment.environment.name=test",
    };
    const app = await traced(env, talkative());
    const { id } = await app.run("clerk", "private input");
    await arrived(collector);

    const [{ url, headers, body }] = collector.requests;
    expect([url, headers.authorization]).toEqual(["/v1/traces", "Bearer abc=="]);
    expect(flat(body.resourceSpans[0].resource.attributes)).toEqual({
      "service.name": "shop",
      "deployment.environment.name": "test",
    });
    expect(JSON.stringify(body)).not.toContain("private");
    expect(ids(collector.spans)).toEqual(ids(timelineOf(await app.trace(id))));
    const named = (name) => collector.spans.find((span) => span.name === name);
    const run = named("invoke_agent clerk");
    expect(run).toMatchObject({ traceId: id.slice(4), "gen_ai.agent.name": "clerk", "belay.run.id": id });
    expect(named("chat scripted")).toMatchObject({
      kind: 3,
      parentSpanId: run.spanId,
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "custom",
      "gen_ai.request.model": "scripted",
      "gen_ai.usage.input_tokens": 70,
      "gen_ai.usage.output_tokens": 30,
      "gen_ai.response.finish_reasons": ["tool_call"],
      "belay.cost.usd": 0.0001,
    });
    expect(named("execute_tool fail")).toMatchObject({
      status: { code: 2 },
      "error.type": "failed",
      "gen_ai.tool.call.id": "call_1_1",
    });
  });

  test("holds content when asked to, after secrets and the app's hook", async () => {
    const collector = await startCollector();
    const redact = (text) => {
      if (text.includes("result")) throw new Error(text);
      return text.replaceAll("private", "***");
    };
    const app = await traced({ ...collector.env, ...CONTENT }, { ...talkative(), redact });
    await app.run("clerk", "private input");
    await arrived(collector);
    const sent = JSON.stringify(collector.requests);
    expect(sent).not.toContain("private");
    for (const what of ["input", "argument", "error", "thought", "answer"])
      expect(sent).toContain(`*** ${what}`);
    const look = collector.spans.find(({ name }) => name === "execute_tool look");
    expect(look["gen_ai.tool.call.result"]).toBe("[not kept]");
  });

  test("puts children and theirs in the root's trace, each under the span that started it", async () => {
    const collector = await startCollector();
    const helper = agent({ name: "helper", model: scriptedModel(["Hi."]), instructions: "Help." });
    const inner = workflow({ name: "inner", run: (_, step) => step.agent("ask", helper, "Go.") });
    const outer = workflow({ name: "outer", run: (_, step) => step.agent("pass", inner, "Go.") });
    const app = await traced(collector.env, { more: [helper, inner, outer] });
    const { id } = await app.run("outer");
    await eventually(() =>
      expect(collector.spans.filter(({ name }) => /^invoke/.test(name))).toHaveLength(3),
    );
    expect(new Set(collector.spans.map(({ traceId }) => traceId))).toEqual(new Set([id.slice(4)]));
    const line = (span) =>
      span ? [...line(collector.spans.find(({ spanId }) => spanId === span.parentSpanId)), span.name] : [];
    expect(line(collector.spans.find(({ name }) => name === "chat scripted"))).toEqual([
      ...["invoke_workflow outer", "step pass", "child inner"],
      ...["invoke_workflow inner", "step ask", "child helper"],
      ...["invoke_agent helper", "chat scripted"],
    ]);
  });

  test("goes on after an outage from the batch that failed, and sends no span twice", async () => {
    const collector = await startCollector((count) => (count === 2 || count === 3 ? [503] : undefined));
    const app = await traced(collector.env, {
      tools: [spyTool("look", { effect: "read" })],
      budget: { toolCalls: 300 },
      script: [calls(...Array.from({ length: 300 }, (_, n) => ["look", { n }])), "Done."],
    });
    const { id } = await app.run("clerk", "Go.");
    await passTime(app, () => expect(roots(collector)).toHaveLength(1));
    expect(collector.requests).toHaveLength(4);
    expect(collector.spans.length).toBeGreaterThan(BATCH.spans);
    expect(ids(collector.spans)).toEqual(ids(timelineOf(await app.trace(id))));
  });

  test.each([
    [[400, { message: "Bad." }], "The collector answered 400. Bad."],
    [[500], "The collector answered 500."],
    [[307, {}, { location: "/elsewhere" }], "The collector answered 307."],
    [[200, { partialSuccess: { rejectedSpans: "1" } }], "The collector refused 1 spans."],
  ])("is not sent again after %j", async (answer, cause) => {
    const collector = await startCollector((count) => (count === 1 ? answer : undefined));
    const app = await traced(collector.env);
    const { id } = await app.run("clerk", "Go.");
    await eventually(() => expect(app.logs.at(-1)).toMatchObject({ level: "error", runId: id, cause }));
    await app.advance("1h");
    const next = await app.run("clerk", "Go.");
    await eventually(() => expect(collector.spans.at(-1)?.traceId).toBe(next.id.slice(4)));
    expect(collector.requests).toHaveLength(2);
  });

  test("to a collector that hangs holds up no run and no notice", async () => {
    const { promise: unstuck, resolve: unstick } = Promise.withResolvers();
    const collector = await startCollector(() => unstuck);
    const app = await traced(collector.env, { script: [] });
    await Promise.all(
      Array.from({ length: 30 }, () => app.api("/v1/runs", { agent: "clerk", input: "Go." })),
    );
    const ended = () => app.logs.filter(({ message }) => message === "A run ended.");
    await eventually(() => expect(ended()).toHaveLength(30));
    // Twenty alerts, and the one that says there are more.
    await eventually(() => expect(app.outbox).toHaveLength(21), 5000);
    expect(collector.spans).toEqual([]);
    unstick();
    await arrived(collector, 30);
  });

  test("of a continued run has only what followed its earlier end", async () => {
    const app = await traced({});
    const [created, ...rest] = await app.trace((await app.run("clerk", "Go.")).id);
    const entries = [created, ...rest, { type: "run.continued", at: rest[0].at }, ...rest];
    const encode = (span) => JSON.parse(encodeSpan(span, created));
    const exported = async (ending) =>
      (await Array.fromAsync(batchesOf([entries], { ending, sent: 0, encode }))).flatMap(
        ({ spans }) => spans,
      );
    const [first, second] = [await exported(0), await exported(1)];
    expect(ids(first)).toEqual(ids(timelineOf([created, ...rest])));
    expect(ids([...first, ...second])).toEqual(ids(timelineOf(entries)));
    expect(second.at(-1)).toMatchObject({ name: "invoke_agent clerk", parentSpanId: first.at(-1).spanId });
  });
});

describe("the settings", () => {
  const base = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1/otlp/" };

  test.each([{}, { ...base, OTEL_SDK_DISABLED: "TRUE" }, { ...base, OTEL_TRACES_EXPORTER: "none" }])(
    "export nothing with %j",
    (env) => expect(readTelemetry(env)).toBeUndefined(),
  );

  test("add a path only to the general endpoint, and prefer what is set for traces", () => {
    expect(readTelemetry(base)).toMatchObject({
      url: "http://127.0.0.1:1/otlp/v1/traces",
      withContent: false,
    });
    const own = readTelemetry({
      ...base,
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "http://127.0.0.1:2/in",
      OTEL_EXPORTER_OTLP_HEADERS: "a=1",
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: "b = 2, c=3",
      OTEL_RESOURCE_ATTRIBUTES: "service.name=lost",
      OTEL_SERVICE_NAME: "won",
    });
    expect([own.url, own.headers, own.resource]).toEqual([
      "http://127.0.0.1:2/in",
      { b: "2", c: "3" },
      { "service.name": "won" },
    ]);
  });

  test.each([
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: "localhost:4318" }, /must be an http/],
    [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /not gRPC/],
    [{ OTEL_EXPORTER_OTLP_HEADERS: "token" }, /must be a list/],
    [{ OTEL_EXPORTER_OTLP_HEADERS: "a=b%0Ac" }, /no HTTP header/],
  ])("refuse %j", (env, problem) => expect(() => readTelemetry({ ...base, ...env })).toThrow(problem));

  test("are tried by belay doctor, which quotes no credential", async () => {
    const collector = await startCollector((count) =>
      count > 1 ? [401, { message: "Bad key-12345" }] : undefined,
    );
    const telemetry = readTelemetry({
      ...collector.env,
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer key-12345",
    });
    const [check] = telemetryChecks({ settings: { telemetry } });
    expect(await check.run()).toEqual({
      status: "ok",
      text: `${telemetry.url} takes traces. They hold no content.`,
    });
    expect(await check.run()).toEqual({ status: "fail", text: expect.stringContaining("401. Bad [secret]") });
  });
});
