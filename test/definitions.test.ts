import { agent, defineApp, SetupError, tool, webhook } from "belay-agents";
import { testApp } from "belay-agents/testing";
import { expect, test } from "vitest";
import { z } from "zod";

const aTool = (options = {}) =>
  tool({ name: "send", description: "Send.", input: z.object({}), run() {}, ...options });
const aHook = (options = {}) => webhook({ name: "desk", sender: "github", secret: "s", ...options });
const anAgent = (options = {}) =>
  agent({ name: "clerk", model: "gpt-5.5", instructions: "Help.", ...options });
const anApp = (toolOptions = {}, options = {}) =>
  defineApp({ agents: [anAgent({ tools: [aTool(toolOptions)] })], ...options });

test.for([
  ["a tool's name used twice", () => anAgent({ tools: [aTool(), aTool()] }), /"send" is used twice. Rename/],
  [
    "an agent's name used twice",
    () => defineApp({ agents: [anAgent(), anAgent()] }),
    /"clerk" is used twice/,
  ],
  [
    "a webhook's name used twice",
    () => defineApp({ agents: [anAgent({ on: [aHook(), aHook()] })] }),
    /"desk" is used twice/,
  ],
  ["the built-in tool's name", () => anAgent({ tools: [aTool({ name: "read_stored" })] }), /built-in/],
  ["a name that a model can't call", () => aTool({ name: "shop.refund" }), /letters, digits/],
  [
    "a bad duration",
    () => aTool({ timeout: "5 mins" }),
    /tool "send": timeout: "5 mins" is not a duration.*"90s"/,
  ],
  [
    "a duration with no unit",
    () => anAgent({ budget: { perStep: { time: 90 } } }),
    /budget.perStep.time: 90 is not a duration/,
  ],
  ["a bad expiry", () => anApp({ approval: { expiresIn: "2 days" } }), /tool "send".*expiresIn/],
  ["an unknown approver", () => anApp({ approval: { approvers: ["laed"] } }), /"laed" is unknown. Add them/],
  ["a quorum that can't be met", () => anApp({ approval: { quorum: 2 } }), /can never be met/],
  [
    "an approval that is neither rule nor boolean",
    () => anApp({ approval: "always" }),
    /must be true, false/,
  ],
  ["a person named operator", () => anApp({}, { people: { operator: {} } }), /another name/],
  [
    "a missing secret",
    () => aHook({ secret: undefined }),
    /webhook "desk": secret: it is missing. Set the environment/,
  ],
  ["an empty secret", () => aHook({ secret: "" }), /it is missing/],
  [
    "a secret that is not base64",
    () => aHook({ sender: "standard", secret: "whsec_not base64!" }),
    /whsec_ and then base64/,
  ],
  ["an unknown sender", () => aHook({ sender: "gitlab" }), /"standard"\|"github"/],
  ["a misspelt option", () => aTool({ aproval: true }), /no option "aproval". The options are .*approval/],
  ["a misspelt limit", () => anAgent({ budget: { dollars: 1 } }), /no option "dollars"/],
  ["a limit that is not a number", () => anAgent({ budget: { usd: Number.NaN } }), /budget.usd/],
  ["an input that is not an object", () => aTool({ input: z.string() }), /Wrap it/],
  ["an input that JSON can't hold", () => aTool({ input: z.object({ at: z.date() }) }), /z.iso.datetime/],
  ["a plain object for a tool", () => anAgent({ tools: [{ name: "x" }] }), /make each with tool/],
  [
    "a tool whose agent has no context",
    () => anApp({ context: z.object({ id: z.string() }) }),
    /needs a context/,
  ],
  [
    "a tool that needs more context than its agent has",
    () =>
      anAgent({
        context: z.object({ order: z.string() }),
        tools: [aTool({ context: z.object({ customer: z.string() }) })],
      }),
    /needs "customer"/,
  ],
  [
    "a webhook that gives no context",
    () => anAgent({ context: z.object({ id: z.string() }), on: [aHook()] }),
    /Give the webhook "desk" one/,
  ],
])("%s fails at start-up, and says how to fix it", ([, define, message]) => {
  expect(define).toThrow(SetupError);
  expect(define).toThrow(message);
});

test("a missing model key fails at start-up", async () => {
  await expect(testApp(anApp())).rejects.toThrow(/OPENAI_API_KEY/);
});
