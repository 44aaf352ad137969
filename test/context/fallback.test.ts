import { describe, expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { isSummary, lastPage, ofType, page, ROOMY, served } from "./setup.ts";

const usage = { input: 100, output: 10 };
const DOWN = { status: 503, headers: { "retry-after": "60" } };

describe.for(["chat", "responses"])("on %s", (api) => {
  test("the fallback carries a run through an outage and hands it back, each at its price and with its own fields", async () => {
    const step = (who, { turn }) =>
      turn > 4
        ? { text: "Done.", usage }
        : {
            calls: [{ name: turn === 3 ? "gate" : "look", input: { turn }, extra: { seal: `${who}-seal` } }],
            usage,
          };
    const main = await served((request) => (request.turn === 2 ? { status: 503 } : step("main", request)), {
      api,
      price: { input: 10, output: 100 },
    });
    const spare = await served((request) => step("spare", request), { api, price: { input: 1, output: 10 } });
    const tools = [spyTool("look", { effect: "read" }), spyTool("gate")];
    const app = await clerk({ model: main.model, fallbackModel: spare.model, tools, budget: ROOMY });
    await app.go();
    await app.advance("5m");
    const run = await app.answer("approve");

    expect(main.requests.map(({ turn }) => turn)).toEqual([1, 2, 2, 4, 5]);
    expect(spare.requests.map(({ turn }) => turn)).toEqual([2, 3]);
    expect(run).toMatchObject({ status: "succeeded", usage: { turns: 5, usd: 0.0064, estimated: false } });
    const seals = ({ requests }) => JSON.stringify(requests.at(-1).body).match(/\w+-seal/g);
    expect(seals(main)).toEqual(["main-seal", "main-seal"]);
    expect(seals(spare)).toEqual(["spare-seal"]);
    const reasoning = ({ requests }) => JSON.stringify(requests.at(-1).body).match(/sealed_/g)?.length;
    expect([reasoning(main), reasoning(spare)]).toEqual(api === "chat" ? [undefined, undefined] : [2, 1]);
  });
});

test("a lasting fault of the main model is not hidden by the fallback", async () => {
  const [main, spare] = [await served(() => ({ status: 402 })), await served(() => ({ text: "Done." }))];
  expect((await (await clerk({ model: main.model, fallbackModel: spare.model })).go()).status).toBe("failed");
  expect(spare.requests).toEqual([]);
});

test.for([
  ["has no credit", { status: 402 }],
  ["can't hold the input", { status: 400, error: { code: "context_length_exceeded" } }],
])("a fallback that %s does not fail a run that the main model can finish", async ([, fault]) => {
  const replies = [DOWN];
  const [main, spare] = [await served(() => replies.shift() ?? { text: "Done." }), await served(() => fault)];
  const app = await clerk({ model: main.model, fallbackModel: spare.model });
  const { id } = await app.go();
  await app.advance("1m");
  expect((await app.settled(id)).output).toBe("Done.");
  expect(spare.requests.length).toBeGreaterThan(0);
});

test("a fallback with a smaller window gets a transcript that fits", async () => {
  const main = await served((request) =>
    lastPage(request) < 10 ? calls(["page", { n: lastPage(request) + 1, bytes: 4000 }]) : DOWN,
  );
  const spare = await served((request) => ({ text: isSummary(request) ? "The gist." : "Done." }), {
    contextWindow: 4096,
  });
  const app = await clerk({ model: main.model, fallbackModel: spare.model, tools: [page()], budget: ROOMY });
  const run = await app.go();
  expect(run.output).toBe("Done.");
  expect(spare.requests.map(isSummary)).toEqual([true, false]);
  expect(ofType(await app.trace(run.id), "model.failed")).toHaveLength(1);
});
