import { describe, expect, test } from "vitest";
import { timelineOf } from "../../src/records/timeline.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";
import { startCollector } from "./collector.ts";

async function expectEachSpanOnce(app, id, collector) {
  await until(() => collector.spans.some((span) => !span.parentSpanId));
  const expected = timelineOf(await app.trace(id)).map((span) => span.id);
  expect(collector.spans.map((span) => span.spanId).sort()).toEqual(expected.sort());
}

test("a run whose process was killed exports each span once", { timeout: 120_000 }, async () => {
  const collector = await startCollector();
  let requests = 0;
  const script = () => (++requests === 1 ? { stall: true } : { text: "Done." });
  const app = await deployOn(STACKS.embedded, {}, "payer.ts", script, collector.env);
  const id = await app.start("payer");
  await until(() => requests === 1);
  await app.kill();
  await app.restart();
  await expectEachSpanOnce(app, id, collector);
  const chats = collector.spans.filter((span) => span["gen_ai.operation.name"] === "chat");
  expect(chats.map((span) => span["belay.outcome"])).toEqual(["fault", "complete"]);
  expect(chats[1]["gen_ai.provider.name"]).toBe("127.0.0.1");
});

describe.skipIf(!available("redis-server", "minio"))("on workerd", () => {
  const services = useServices();

  test("a run exports each span once", { timeout: 180_000 }, async () => {
    const collector = await startCollector();
    const app = await deployOn(
      STACKS.workerd,
      services,
      "payer.ts",
      () => ({ text: "Done." }),
      collector.env,
    );
    await expectEachSpanOnce(app, await app.start("payer"), collector);
  });
});
