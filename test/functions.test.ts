import { InngestTestEngine } from "@inngest/test";
import { agent, defineApp } from "belay-agents";
import { start } from "belay-agents/node";
import { scriptedModel } from "belay-agents/testing";
import { Hono } from "hono";
import { mount } from "hono/mount";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createHandler } from "../functions/handler.ts";
import { sqliteStore } from "../node/sqlite-store.ts";
import { memoryBlobs } from "../node/testing/memory-blobs.ts";
import { newRunId } from "../src/run/ids.ts";
import { readSettings } from "../src/settings.ts";
import { keys } from "../src/storage/keys.ts";
import { newCommit } from "../src/storage/store.ts";
import { calls, clerk, eventually, spyTool } from "./support/apps.ts";
import { scratchFolder } from "./support/process.ts";

const SECRETS = { BELAY_API_TOKEN: "token", BELAY_SECRET: "secret" };
const headers = { authorization: "Bearer token" };

/** @inngest/test runs the function again for each step, with the earlier ones memoized, as a real server can. */
describe("replayed under @inngest/test", () => {
  function replayed(options) {
    const [events, sends] = [[], []];
    const script = vi.fn(({ turn }) => options.script[turn - 1]);
    const app = defineApp({
      agents: [
        agent({
          name: "clerk",
          instructions: "Help.",
          model: scriptedModel(script),
          tools: options.tools,
          throttle: options.throttle,
        }),
      ],
    });
    const takeEvents = async (_url, { body }) => {
      events.push(...JSON.parse(body));
      sends.push(JSON.parse(body).length);
      return Response.json({ status: 200, ids: [] });
    };
    const handler = createHandler(app, {
      env: {},
      settings: readSettings(SECRETS, "http://localhost"),
      engine: {
        dev: false,
        eventKey: "k",
        signingKey: "ab",
        baseUrl: "http://localhost",
        serveUrl: "http://localhost/api/inngest",
        fetch: takeEvents,
      },
      store: sqliteStore(":memory:"),
      blobs: memoryBlobs(),
      now: options.now ?? Date.now,
      inWorker: options.inWorker,
      log() {},
      parallelReads: 4,
    });
    const api = async (path, body = undefined, more = {}) =>
      (
        await handler.fetch(
          new Request(`http://localhost/v1${path}`, {
            headers: { ...headers, ...more },
            ...(body && { method: "POST", body: JSON.stringify(body) }),
          }),
        )
      ).json();
    const functionFor = (event) => handler.functions.find((fn) => fn.id("belay") === event.data.to);
    const execute = (event, steps = []) =>
      new InngestTestEngine({ function: functionFor(event), events: [event], steps }).execute();
    return { api, events, sends, execute, script, functionFor, store: handler.runtime.store };
  }

  test("a run parks and resumes, and no model call or write is made twice", async () => {
    const tools = [
      spyTool("look", { effect: "read" }),
      spyTool("note", { approval: false }),
      spyTool("send"),
    ];
    const { api, events, execute, script } = replayed({
      tools,
      script: [calls("look"), calls("note"), calls("send"), "Done."],
    });
    const { id } = await api("/runs", { agent: "clerk", input: "Go." });
    const [started] = events;
    const { result, ctx } = await execute(started);
    expect(result).toBe("parked");
    expect(ctx.step.run.mock.calls.map(([name]) => name)).toEqual(["step-1", "step-2"]);

    const [approval] = (await api("/approvals")).items;
    expect(events).toEqual([started]);
    await api(`/approvals/${approval.id}/decision`, { decision: "approve", digest: approval.digest });
    expect(events.at(-1).data.to).toBe("belay-clerk-resume");
    expect((await execute(events.at(-1))).result).toBe("ended");
    expect((await execute(started)).result).toBe("ended");

    expect((await api(`/runs/${id}`)).status).toBe("succeeded");
    expect(script).toHaveBeenCalledTimes(4);
    for (const tool of tools) expect(tool.spy).toHaveBeenCalledOnce();
  });

  test("in a Worker, housekeeping wakes itself until no run is left whose retention is over", async () => {
    const { events, execute, store } = replayed({ script: [], inWorker: true });
    const expired = Array.from({ length: 520 }, () => ({
      op: "schedule",
      key: keys.finished,
      member: newRunId(1),
      at: 1,
    }));
    await store.commit(newCommit(expired));
    const left = [];
    for (
      let event = { name: "inngest/scheduled.timer", data: { to: "belay-sweep" } };
      event;
      event = events.pop()
    ) {
      await execute(event);
      left.push((await store.due(keys.finished, 1, 1000)).length);
    }
    expect(left).toEqual([270, 20, 0]);
  });

  test("a distant deadline gets its wake from the sweep, once it is near", async () => {
    let now = Date.now();
    const { api, events, execute } = replayed({
      tools: [spyTool("send")],
      script: [calls("send")],
      now: () => now,
    });
    const { id } = await api("/runs", { agent: "clerk", input: "Go." });
    await execute(events[0]);
    const until = Date.parse((await api(`/runs/${id}`)).waiting.until);
    const wakesAfterSweep = async () => {
      await execute({ name: "inngest/scheduled.timer", data: { to: "belay-sweep" } });
      return events.slice(1).filter(({ data }) => data.runId === id);
    };
    now = until - 30 * 60_000;
    expect(await wakesAfterSweep()).toEqual([]);
    now = until - 20 * 60_000;
    const [wake] = await wakesAfterSweep();
    expect(wake).toMatchObject({ ts: until, id: expect.any(String) });
    now = until - 10 * 60_000;
    expect(await wakesAfterSweep()).toEqual([wake, wake]);
  });

  test("the sweep wakes a run that has yet to start only through the function that has the throttle", async () => {
    let now = Date.now();
    const { api, events, execute } = replayed({ script: ["Done."], now: () => now });
    const { id } = await api("/runs", { agent: "clerk", input: "Go." });
    for (const ms of [0, 11_000, 1000]) {
      now += ms;
      await execute({ name: "inngest/scheduled.timer", data: { to: "belay-sweep" } });
    }
    const addresses = events.filter(({ data }) => data.runId === id).map(({ data }) => data.to);
    expect(addresses).toEqual(["belay-clerk-start", "belay-clerk-start"]);
  });

  test("a message does not take a queued run past its throttle, nor does a failed start queue it again", async () => {
    const throttle = { runs: 1, per: "1h" };
    const { api, events, execute, functionFor } = replayed({ script: ["Done."], throttle });
    const { id } = await api("/runs", { agent: "clerk", input: "Go." });
    await api(`/runs/${id}/messages`, { text: "Hurry." });
    await execute(events[1]);
    expect((await api(`/runs/${id}`)).status).toBe("queued");
    expect(events[2]).toMatchObject({ id: events[0].id, data: events[0].data });

    await functionFor(events[0]).opts.onFailure({ event: { data: { event: events[0] } } });
    expect(events[3].data.to).toBe("belay-clerk-resume");
    await execute(events[3]);
    expect((await api(`/runs/${id}`)).status).toBe("succeeded");
  });

  test("runs that are stored together are each woken, in few requests", async () => {
    const { api, events, sends } = replayed({ script: ["Done."] });
    const runs = await Promise.all(
      Array.from({ length: 450 }, () => api("/runs", { agent: "clerk", input: "Go." })),
    );
    expect(events.map(({ data }) => data.runId).sort()).toEqual(runs.map(({ id }) => id).sort());
    expect(sends.length).toBeLessThan(45);
    expect(Math.max(...sends)).toBeLessThanOrEqual(200);
  });

  test("a request that is sent again repeats the first wake, under the same id", async () => {
    const { api, events } = replayed({ script: ["Done."] });
    for (const _ of [1, 2]) await api("/runs", { agent: "clerk", input: "Go." }, { "idempotency-key": "k" });
    expect(events).toMatchObject(Array(2).fill({ id: events[0].id, data: events[0].data }));
  });

  test("Inngest giving up only wakes the run again", async () => {
    const { api, events, functionFor } = replayed({ script: ["Done."] });
    const { id } = await api("/runs", { agent: "clerk", input: "Go." });
    await functionFor(events[0]).opts.onFailure({ event: { data: { event: events[0] } } });
    expect(events[1].data).toEqual({ to: "belay-clerk-resume", runId: id, agent: "clerk" });
    expect((await api(`/runs/${id}`)).status).toBe("queued");
  });
});

test("a run outlasts Inngest's limit of 1,000 steps", async () => {
  const script = ({ turn }) => (turn > 1000 ? "Done." : calls(["look", { turn }]));
  const app = await clerk({
    tools: [spyTool("look", { effect: "read" })],
    budget: { turns: 2000, toolCalls: 2000 },
    script,
  });
  expect(await app.go()).toMatchObject({ status: "succeeded", usage: { turns: 1001 } });
});

test("the app mounts under a path in someone's own Hono app, links included", async () => {
  const folder = scratchFolder();
  const links = [];
  const send = spyTool("send");
  const model = scriptedModel([calls("send"), "Done."]);
  const app = defineApp({
    notify: ({ link }) => links.push(link),
    agents: [agent({ name: "clerk", instructions: "Help.", model, tools: [send] })],
  });
  const belay = await start(app, {
    env: {
      ...SECRETS,
      BELAY_DATA_DIR: folder.path,
      BELAY_LOG_LEVEL: "warn",
      BELAY_PUBLIC_URL: "http://localhost/belay",
    },
  });
  onTestFinished(() => belay.close().then(folder.remove));
  const own = new Hono().get("/", (c) => c.text("Home")).all("/belay/*", mount(belay.fetch));

  await own.request("/belay/v1/runs", { method: "POST", headers, body: '{"agent":"clerk","input":"Go."}' });
  await eventually(() => expect(links).toHaveLength(1));
  const [, digest] = /name="digest" value="(\w+)"/.exec(await (await own.request(links[0])).text());
  await own.request(links[0], { method: "POST", body: new URLSearchParams({ decision: "approve", digest }) });
  await eventually(() => expect(send.spy).toHaveBeenCalledOnce());
  expect(await (await own.request("/")).text()).toBe("Home");
});
