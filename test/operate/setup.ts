import { agent, defineApp } from "belay-agents";
import { createClient } from "belay-agents/client";
import { scriptedModel, testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { eventually, PEOPLE } from "../support/apps.ts";

export const TOKENS = {
  shop: { secret: "the shop's own token", role: "start" },
  auditor: { secret: "the auditor's own token", role: "read" },
  oncall: { secret: "the on-call engineer's token", role: "operate" },
  lead: { secret: ["the lead's old token", "the lead's own token"], role: "operate" },
};

/** An agent, "clerk" by default, whose script is a list of replies or a function. */
export const scripted = (script = ["Done."], { price = undefined, ...options } = {}) =>
  agent({ name: "clerk", instructions: "Help.", model: scriptedModel(script, { price }), ...options });

/** An in-memory app, and a client for each token. `ask` is the on-call engineer's. */
export async function operated(agents, { startAt = undefined, ...options } = {}) {
  const app = await testApp(
    defineApp({ people: PEOPLE, tokens: TOKENS, agents: [agents].flat(), ...options }),
    { startAt },
  );
  onTestFinished(app.close);
  const as = (name) =>
    createClient({ url: "", token: [TOKENS[name].secret].flat().at(-1), fetch: app.fetch });
  const ask = as("oncall");
  return {
    ...app,
    as,
    ask,
    go: (input = "Go.", context = undefined) => app.run([agents].flat()[0].name, input, context),
    ended: (id) =>
      eventually(async () => {
        const run = await ask("GET /runs/:id", { id });
        if (!run.endedAt) throw new Error(`It is ${run.status}: ${run.waiting?.reason}`);
        return run;
      }),
    found: async (query = {}) => (await ask("GET /search", { query })).items.map(({ id }) => id),
  };
}

export const refusal = (status, message = "") => ({ status, message: expect.stringContaining(message) });
