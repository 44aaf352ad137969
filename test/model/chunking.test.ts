import * as fc from "fast-check";
import { expect, test } from "vitest";
import { toEventStream } from "../support/model-server.ts";
import { chatEvents, responsesEvents } from "../support/model-server-events.ts";
import { APIS, connect } from "./setup.ts";

const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", '"', "}", "é", "語", "😀", "data:") });

function cut(bytes, offsets) {
  const ends = [...offsets.map((offset) => offset % bytes.length), bytes.length].sort((a, b) => a - b);
  return ends.map((end, position) => bytes.subarray(ends[position - 1] ?? 0, end));
}

test.each(APIS)("any chunking of a %s stream gives the same reply", async (api) => {
  let writes;
  const { complete } = await connect(() => ({ writes, pauseMs: 1 }), { api });
  const generate = api === "chat" ? chatEvents : responsesEvents;

  const property = fc.asyncProperty(
    text,
    fc.array(text, { maxLength: 3 }),
    fc.integer({ min: 1, max: 12 }),
    fc.array(fc.nat(), { maxLength: 8 }),
    async (said, orders, deltaSize, offsets) => {
      const calls = orders.map((order, n) => ({
        id: `c${n}`,
        name: "lookup",
        arguments: JSON.stringify({ order }),
      }));
      const usage = { input: 9, cachedInput: 2, cacheWrite: 1, output: 5 };
      const scripted = { text: said, calls, usage, deltaSize, finish: "stop" };
      const body = { model: "gpt-5.5", stream_options: { include_usage: true } };
      const { content, ending } = generate(scripted, { body }, new Map());
      const bytes = Buffer.from(toEventStream(api, [...content, ...ending]));

      writes = [bytes];
      const whole = await complete();
      expect(whole).toMatchObject({ finish: "complete", message: { text: said, calls }, usage });
      // One cut falls inside a character, if any has several bytes.
      writes = cut(bytes, [...offsets, bytes.findIndex((byte) => byte > 127) + 1]);
      expect(await complete()).toEqual(whole);
    },
  );
  await fc.assert(property, { seed: 20_260_101, numRuns: 30 });
});
