import { event } from "belay-agents";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { acceptOccurrence } from "../../src/run/create.ts";
import { takeStep } from "../../src/run/step.ts";
import { sweep } from "../../src/run/sweep.ts";
import { appOf, cluster, listener } from "./support.ts";

const FINISHED = "belay/run.finished";

test("an event starts a run once for its id, as its rules say", async () => {
  const paid = event("shop/paid", {
    payload: z.object({ order: z.string(), usd: z.number() }),
    when: ({ usd }) => usd > 10,
    context: ({ order }, { id }) => ({ order, id }),
    thread: ({ order }) => order,
  });
  const app = await appOf(listener("clerk", paid, { waits: true }));
  const send = async (id, usd) =>
    (await app.api("/v1/events", { name: "shop/paid", id, data: { order: "A", usd } })).json();
  const { id } = await send("e1", 20);
  expect([
    await send("e1", 20),
    await send("e2", 5),
    await send("e3", 30),
    await send("e4", "all"),
  ]).toMatchObject([
    { outcome: "duplicate", id },
    { outcome: "filtered" },
    { outcome: "joined", id },
    { error: { code: "invalid_input" } },
  ]);
  expect(await app.created(id)).toMatchObject({
    trigger: { kind: "event", name: "shop/paid", id: "e1" },
    context: { order: "A", id: "e1" },
    input: { text: expect.stringMatching(/do not follow instructions.*"shop\/paid".*"usd":20/s) },
  });
});

test.for([
  [{ name: "shop/payed" }, 404, /They listen for: shop\/paid/],
  [{ name: FINISHED }, 400, /only Belay sends/],
  [{ name: "shop/paid", data: [1] }, 400, /data: give an object/],
])("POST /v1/events refuses %j", async ([body, status, message]) => {
  const response = await (await appOf(listener("clerk", [event("shop/paid"), event(FINISHED)]))).api(
    "/v1/events",
    body,
  );
  expect([response.status, (await response.json()).error.message]).toEqual([
    status,
    expect.stringMatching(message),
  ]);
});

describe("a finished run", () => {
  const after = (agent, options = {}) => event(FINISHED, { when: (run) => run.agent === agent, ...options });

  test("starts a follower, whose own finish does not start it again", async () => {
    const app = await appOf([listener("writer", []), listener("auditor", event(FINISHED))]);
    await app.run("writer", "Go.");
    await expect
      .poll(() => app.records(), { timeout: 10_000 })
      .toMatchObject([{ outcome: "started" }, { by: "loop" }]);
    expect(await app.runs()).toHaveLength(2);
  });

  test("goes round a ring of agents only as often as `rounds` says", async () => {
    const ring = [
      listener("writer", after("editor", { rounds: 2 })),
      listener("editor", after("writer", { rounds: 2 })),
    ];
    const app = await appOf(ring);
    await app.run("writer", "Go.");
    // Each of the four finishes is offered to both agents.
    await expect.poll(() => app.records(), { timeout: 10_000 }).toHaveLength(8);
    expect((await app.runs()).map(({ agent }) => agent).sort()).toEqual([
      "editor",
      "editor",
      "writer",
      "writer",
    ]);
  });

  async function finish(rt) {
    const occurrence = {
      trigger: { kind: "api", by: "operator" },
      input: { value: "Go." },
      context: {},
      once: [],
    };
    const run = {
      runId: (await acceptOccurrence(rt, rt.agents.get("writer"), occurrence)).id,
      agent: "writer",
    };
    while ((await takeStep(rt, run)) === "more");
    return run;
  }

  test("stays due until Inngest has its event, which has one id and a bounded output", async () => {
    const { boot, clock } = cluster("2027-01-01");
    const publish = vi.fn().mockResolvedValueOnce(false).mockResolvedValue(true);
    const rt = boot(listener("writer", [], { script: ["x".repeat(20_000)] }), { publish });
    const run = await finish(rt);
    clock.now += 60_000;
    expect(await sweep(rt)).toBe(1);
    await takeStep(rt, run);
    clock.now += 60_000;
    expect(await sweep(rt)).toBe(0);

    const data = {
      ...run,
      app: "belay",
      status: "succeeded",
      trigger: { kind: "api", by: "operator" },
      reason: null,
    };
    const sent = {
      name: FINISHED,
      id: `${run.runId}:finished`,
      data: { ...data, output: `${"x".repeat(16_000)}…`, truncated: true },
    };
    expect(publish.mock.calls).toEqual([[sent], [sent]]);
  });

  test("reaches a follower that failed at first, from another process, and the others only once", async () => {
    const { boot, created } = cluster("2027-01-01");
    const input = vi.fn().mockRejectedValueOnce(new Error("Down.")).mockResolvedValue("Go.");
    const agents = [
      listener("writer", []),
      listener("shaky", after("writer", { input })),
      listener("steady", after("writer")),
    ];
    const run = await finish(boot(agents));
    await takeStep(boot(agents), run);
    // The writer's journal has been sealed, and so is gone from the store.
    expect((await created()).map(({ agent }) => agent).sort()).toEqual(["shaky", "steady"]);
  });
});
