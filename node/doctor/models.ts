import type { Agent } from "../../src/definitions/job.ts";
import type { Env } from "../../src/definitions/setup-error.ts";
import type { Model } from "../../src/model/model.ts";
import { MINUTE } from "../../src/util/duration.ts";
import { type Check, type Finding, fail, ok, type Setup, warn } from "./check.ts";

/** Some servers refuse a request whose cap leaves a reasoning model no room. */
const MAX_OUTPUT_TOKENS = 256;
const ONE_TOKEN = { input: 1, cachedInput: 0, cacheWrite: 0, output: 1 };

export function modelChecks({ app, env }: Setup): Check[] {
  const asked = app.agents.flatMap(({ model, ...agent }) => (model ? [{ ...agent, model }] : []));
  return asked.map((agent) => ({
    name: `model of ${agent.name}`,
    run: (signal) => tryModel(agent, env, signal),
    onError: fail("Check the agent's model, OPENAI_API_KEY and OPENAI_BASE_URL."),
    // A local server may first have to load the model.
    timeoutMs: MINUTE,
  }));
}

async function tryModel(
  { model, tools, budget }: Agent & { model: Model },
  env: Env,
  signal: AbortSignal,
): Promise<Finding> {
  if (model.name === "scripted") return warn("It is a scripted one. Name a real model before you deploy.");
  const client = model.connect(env);
  const priced = client.cost(ONE_TOKEN, Date.now()) !== null;
  const givePrice = `Give it, in USD a million tokens: openai("${model.name}", { price: { input: 1, output: 4 } }).`;
  if (!priced && budget.needsPrice) {
    return fail(`The agent has a usd budget, and the price of ${model.name} is unknown. ${givePrice}`);
  }

  const reply = await client.complete({
    instructions: "This is a test of the connection. Call no tool.",
    messages: [{ role: "user", text: "Say OK." }],
    // Offered and never run: some servers take a request only as long as it has no tools.
    tools: tools.map((tool) => tool.spec),
    maxOutputTokens: MAX_OUTPUT_TOKENS,
    cacheKey: "belay-doctor",
    signal,
  });
  if (reply.kind === "fault") return fail(reply.cause);
  if (!priced)
    return warn(`${model.name} answered, but its price is unknown, so no cost is counted. ${givePrice}`);
  if (!reply.usage)
    return warn(`${model.name} answered without usage, so each call counts as its worst case.`);
  return ok(`${model.name} answered, for $${client.cost(reply.usage, Date.now())?.toFixed(6)}.`);
}
