import { agent, defineApp, tool } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";

export const PEOPLE = { lead: { email: "lead@shop.example" }, finance: {}, intern: {} };

/** An in-memory app with one agent, "clerk", on a scripted model. `seen` holds what the model was sent. */
export async function clerk({
  script = ["Done."],
  price = undefined,
  notify = undefined,
  people = PEOPLE,
  alerts = undefined,
  ...options
}) {
  const seen = [];
  const model = scriptedModel(
    (turn) => {
      seen.push(turn);
      return typeof script === "function" ? script(turn) : script[turn.turn - 1];
    },
    { price },
  );
  const app = await testApp(
    defineApp({
      people,
      alerts,
      notify,
      agents: [agent({ name: "clerk", model, instructions: "Help.", ...options })],
    }),
  );
  onTestFinished(app.close);
  return {
    ...app,
    seen,
    /** The tool results in the last request to the model. */
    results: () => seen.at(-1).results,
    go: (context = undefined) => app.run("clerk", "Go.", context),
    start: async (context = undefined) =>
      (await (await app.api("/v1/runs", { agent: "clerk", input: "Go.", context })).json()).id,
    view: async (id) => (await app.api(`/v1/runs/${id}`)).json(),
    /** Decides the only open approval, and waits for its run to settle. */
    async answer(decision, decideOptions = undefined) {
      const [approval, ...others] = await app.approvals();
      if (!approval || others.length > 0) throw new Error("Expected exactly one open approval.");
      await app.decide(approval, decision, decideOptions);
      return app.settled(approval.runId);
    },
  };
}

/** A tool whose `run` is a spy. It takes any arguments, unless `input` is given. */
export function spyTool(name, { run = () => `${name} ok`, ...options } = {}) {
  const spy = vi.fn(run);
  return Object.assign(
    tool({ name, description: `Does ${name}.`, input: z.looseObject({}), run: spy, ...options }),
    {
      spy,
      inputs: () => spy.mock.calls.map(([input]) => input),
      operationIds: () => spy.mock.calls.map(([, call]) => call.operationId),
    },
  );
}

/** A reply that makes calls, each a tool's name or [name, input]. */
export const calls = (...each) => ({
  calls: each.map((call) => (typeof call === "string" ? { name: call } : { name: call[0], input: call[1] })),
});

export const never = () => new Promise(() => {});

export const eventually = (check, timeout = 20_000) => vi.waitFor(check, { timeout, interval: 20 });
