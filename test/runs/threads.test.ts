import { webhook } from "belay-agents";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";

const people = { lead: { email: "lead@shop.example" }, intern: { email: "intern@shop.example" } };

async function desk(script, options = {}) {
  const hook = webhook({
    name: "desk",
    sender: "standard",
    secret: "whsec_c2VjcmV0",
    payload: z.object({ ticket: z.string(), text: z.string(), from: z.string().optional() }),
    input: ({ text }) => text,
    thread: ({ ticket }) => ticket,
    requester: ({ from }) => (from ? { email: from } : undefined),
    cancelWhen: ({ text }) => text === "closed",
  });
  const send = spyTool("send", { approval: { approvers: ["lead"] } });
  const app = await clerk({ people, on: [hook], tools: [send], script, ...options });
  const post = async (text, { ticket = "T1", from = undefined, id = undefined } = {}) =>
    (await app.deliver("desk", { ticket, text, from }, { id })).json();
  const heard = (turn = app.seen.at(-1)) =>
    turn.messages.filter(({ role }) => role === "user").map(({ text }) => text);
  return { app, send, post, heard };
}

test("an event that arrives mid-run reaches the model at its next turn, and another key has its own run", async () => {
  const reply = Promise.withResolvers();
  const { app, post, heard } = await desk(({ turn, input }) =>
    turn === 1 && input === "First." ? reply.promise : "Done.",
  );
  const first = await post("First.");
  await eventually(() => expect(app.seen).toHaveLength(1));
  expect(await post("Second.", { id: "2" })).toEqual({ outcome: "joined", id: first.id });
  expect(await post("Second.", { id: "2" })).toEqual({ outcome: "duplicate", id: first.id });
  await app.settled((await post("Other.", { ticket: "T2" })).id);
  reply.resolve("An answer to the first alone.");
  expect((await app.settled(first.id)).output).toBe("Done.");
  expect(heard()).toEqual([
    "First.",
    expect.stringContaining("has not been delivered"),
    expect.stringContaining("Second."),
  ]);
});

test("a later run starts from what the earlier ones did, and another thread from nothing", async () => {
  const { app, post, heard } = await desk(({ turn, input }) =>
    input === "Send it." && turn === 1 ? calls(["send", { to: "ann" }]) : `Re: ${input}`,
  );
  await app.settled((await post("Send it.")).id);
  await app.answer("approve", { by: "lead" });
  await app.settled((await post("Thanks.")).id);
  await app.settled((await post("Did it go?")).id);
  expect(heard()[1]).toMatch(
    /Told: Send it\.\nDone: send \{"to":"ann"\} -> send ok\nAnswer: Re: Send it\..*Told: Thanks\./s,
  );
  await app.settled((await post("Hello.", { ticket: "T2" })).id);
  expect(heard()).toEqual(["Hello."]);
});

test("a thread's history stays bounded, and keeps the latest", async () => {
  const { app, post, heard } = await desk(() => "x".repeat(5000));
  for (let n = 0; n < 20; n++) await app.settled((await post(`Message ${n}.`)).id);
  expect(heard()[1].length).toBeLessThan(25_000);
  expect(heard()[1]).toContain("Message 18.");
});

describe("while an approval is open", () => {
  async function waiting() {
    const world = await desk([calls("send"), "Done."]);
    const { id } = await world.post("Send it.", { from: "ann@client.example" });
    await world.app.settled(id);
    return { ...world, id, approval: (await world.app.approvals())[0] };
  }

  test.for([
    ["the requester", ({ post }) => post("Stop.", { from: "ANN@client.example" })],
    ["an approver", ({ post }) => post("Stop.", { from: "lead@shop.example" })],
    ["the API", ({ app }) => app.api("/v1/runs", { agent: "clerk", input: "Stop.", thread: "T1" })],
  ])("a message from %s changes the request, and withdraws it", async ([, say]) => {
    const world = await waiting();
    await say(world);
    await expect(world.app.decide(world.approval, "approve", { by: "lead" })).rejects.toThrow("closed");
    await world.app.settled(world.id);
    expect(world.heard().at(-1)).toBe("Stop.");
    expect(world.send.spy).not.toHaveBeenCalled();
  });

  test.for(["mallory@else.example", "intern@shop.example", undefined])(
    "a bystander's (%s) is heard, and does not",
    async (from) => {
      const { app, post, id, approval, heard, send } = await waiting();
      await post("Stop.", { from });
      await app.settled(id);
      expect(await app.approvals()).toEqual([approval]);
      await app.answer("approve", { by: "lead" });
      expect(send.spy).toHaveBeenCalledOnce();
      expect(heard().at(-1)).toMatch(/does not change the request\.\nStop\./);
    },
  );

  test("cancelWhen ends the run, and its redelivery does not end the next", async () => {
    const { app, post, id } = await waiting();
    expect(await post("closed", { id: "c1" })).toEqual({ outcome: "cancelled", id });
    expect((await app.settled(id)).status).toBe("cancelled");
    await post("closed", { id: "c2" });
    const next = await post("Reopened.");
    for (const again of ["c1", "c2"]) await post("closed", { id: again });
    expect((await app.settled(next.id)).status).toBe("waiting");
  });
});

test("events that a run ends without reading start the next one, large ones too", async () => {
  const reply = Promise.withResolvers();
  const { app, post, heard } = await desk(({ turn, input }) => {
    if (input === "First.") return reply.promise;
    return turn === 1
      ? calls(["read_stored", { id: /"id":"(\w+)"/.exec(input)[1], find: "needle" }])
      : "Done.";
  });
  const first = await post("First.");
  await eventually(() => expect(app.seen).toHaveLength(1));
  await post(`${"x".repeat(100_000)}needle`);
  await post("Third.");
  reply.reject(new Error("The model is gone."));
  expect((await app.settled(first.id)).status).toBe("failed");

  const [next] = (await (await app.api("/v1/runs")).json()).items;
  expect((await app.settled(next.id)).status).toBe("succeeded");
  expect(app.results()[0]).toContain("needle");
  expect(heard().at(-1)).toContain("Third.");
});

test("however events are timed, a key's runs never overlap and each event is told once", async () => {
  const timings = fc.array(fc.tuple(fc.constantFrom("A", "B"), fc.nat(12)), { minLength: 5, maxLength: 25 });
  await fc.assert(
    fc.asyncProperty(timings, async (events) => {
      const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
      const { app, post } = await desk(() => pause(3).then(() => "Done."), { budget: { turns: 2 } });
      await Promise.all(
        events.map(([ticket, ms], n) => pause(ms * 3).then(() => post(`<${ticket}${n}>`, { ticket }))),
      );
      let runs;
      await eventually(async () => {
        runs = (await (await app.api("/v1/runs")).json()).items;
        const again = (await (await app.api("/v1/runs")).json()).items;
        expect(runs.every((run) => run.endedAt) && again.length === runs.length).toBe(true);
      });

      const told = [];
      const spans = { A: [], B: [] };
      for (const { id } of runs) {
        const trace = await app.trace(id);
        const read = trace.slice(
          0,
          trace.findLastIndex(({ type }) => type === "model.requested"),
        );
        told.push(...read.flatMap(({ input }) => input?.text ?? []));
        spans[trace[0].input.text[1]].push([
          trace.find(({ type }) => type === "model.requested").at,
          trace.at(-1).at,
        ]);
      }
      expect(told.sort()).toEqual(events.map(([ticket], n) => `<${ticket}${n}>`).sort());
      for (const each of Object.values(spans)) {
        const edges = each.sort((a, b) => a[0] - b[0]).flat();
        expect(edges).toEqual(edges.toSorted((a, b) => a - b));
      }
    }),
    { seed: 5, numRuns: 12 },
  );
});

describe("notRequester", () => {
  const tools = [spyTool("send", { approval: { approvers: ["lead", "intern"], notRequester: true } })];

  test("also leaves out an approver who has changed the request", async () => {
    const { app, post } = await desk(() => calls("send"), { tools });
    const { id } = await post("Send it.", { from: "ann@client.example" });
    await app.settled(id);
    await post("Send it to me.", { from: "lead@shop.example" });
    await app.settled(id);
    expect(await app.approvals()).toMatchObject([{ approvers: ["intern"] }]);
  });

  test("lets nobody approve for a requester who is not known", async () => {
    const { app, post } = await desk([calls("send"), "Done."], { tools });
    expect((await app.settled((await post("Send it.")).id)).report.needsYou).toMatchObject([
      { kind: "not_run" },
    ]);
  });
});
