import { expect, onTestFinished, test, vi } from "vitest";
import { Agenda } from "../../src/workflows/agenda.ts";
import { spyTool } from "../support/apps.ts";
import { job, range, statuses } from "./setup.ts";

const values = ({ output }) => output.map(({ value }) => value);

test("items can await steps of the workflow's, one after another, and hold no place meanwhile", async () => {
  const [sign, look] = [spyTool("sign"), spyTool("look", { effect: "read" })];
  const app = await job({
    tools: [sign, look],
    run(_, step) {
      const [signed, morning] = [step.tool(sign, {}).then((text) => text.length), step.sleep("night", "1d")];
      return step.each("all", range(3), { concurrency: 1 }, async (n, step) => {
        await step.tool(look, { n });
        const length = await signed;
        await morning;
        return step.run("add", () => length + n);
      });
    },
  });
  const { id } = await app.go();
  expect(look.inputs()).toHaveLength(3);
  expect((await app.answer("approve")).waiting.for).toBe("sleep");
  await app.advance("1d");
  expect(values(await app.ended(id))).toEqual([8, 9, 10]);
});

test("items can await an async function that takes the workflow's steps", async () => {
  const sign = spyTool("sign");
  const app = await job({
    tools: [sign],
    run(_, step) {
      const signed = (async () => (await step.tool(sign, {})).length)();
      return step.each("all", range(20), {}, async (n, step) => {
        const length = await signed;
        return step.run("add", () => length + n);
      });
    },
  });
  await app.go();
  expect(values(await app.answer("approve"))).toEqual(range(20).map((n) => 7 + n));
});

test("items end as the step that they await did", async () => {
  const sign = spyTool("sign");
  const app = await job({
    tools: [sign],
    run(_, step) {
      const signed = step.tool(sign, {});
      return step.each("all", range(2), {}, () => signed);
    },
  });
  await app.go();
  expect(statuses((await app.answer("deny")).output)).toEqual(["declined", "declined"]);
});

test("an item can race an outer step with its own, and go on", async () => {
  const app = await job({
    run(_, step) {
      const deadline = step.sleep("deadline", "1d");
      return step.each("all", range(2), {}, async (n, step) => {
        await Promise.race([deadline, step.sleep("long", "9d")]);
        return step.run("late", () => n);
      });
    },
  });
  const { id } = await app.go();
  await app.advance("1d");
  expect(values(await app.ended(id))).toEqual([1, 2]);
});

test("items can await a call that the first of them made, through its table", async () => {
  const sign = spyTool("sign");
  const app = await job({
    tools: [sign],
    run(_, step) {
      let signed;
      return step.each("all", range(3), {}, (_, step) => (signed ??= step.tool(sign, {})));
    },
  });
  await app.go();
  expect(values(await app.answer("approve"))).toEqual(Array(3).fill("sign ok"));
  expect(sign.inputs()).toHaveLength(1);
});

test("an item may await other things after a shared step, and beside an outer one", async () => {
  const app = await job({
    run(_, step) {
      const first = step.run("first", () => 1);
      void step.sleep("beside", "1d");
      return step.each("all", range(2), {}, async (n, step) => {
        const one = await first;
        await new Promise((resolve) => setTimeout(resolve, 5));
        return step.run("add", () => one + n);
      });
    },
  });
  expect(values(await app.go())).toEqual([2, 3]);
});

test("items that await an outer step are not looked at in every round", async () => {
  const looks = vi.spyOn(Agenda.prototype, "stepsFor");
  onTestFinished(() => looks.mockRestore());
  const app = await job({
    run(_, step) {
      const morning = step.sleep("night", "1d");
      return step.each("all", range(150), { concurrency: 1 }, () => morning);
    },
  });
  await app.go();
  // Looking at all of them comes to about 75 for each item.
  expect(looks.mock.results.flatMap(({ value }) => value).length / 150).toBeLessThan(20);
});
