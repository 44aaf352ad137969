import { createClient } from "@redis/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

const reading =
  (turns, reads, bytes) =>
  ({ turn }) =>
    turn > turns
      ? { text: "Done." }
      : {
          calls: Array.from({ length: reads }, (_, n) => ({
            name: "page",
            input: { n: turn * reads + n, bytes },
          })),
        };

describe.skipIf(!available("redis-server", "minio"))("a long run", () => {
  const services = useServices();
  const counted = { store: "upstash", engine: "driver" };

  test("of 50 turns with 3 reads takes a few small steps, and 2 round trips a turn", async () => {
    const { requests } = services.bridge;
    const tripsAtTurn = [];
    const app = await deployOn(counted, services, "reader.ts", (request) => {
      tripsAtTurn.push(requests.length);
      return reading(50, 3, 2048)(request);
    });
    const id = await app.start("reader");
    const { steps } = app.driver;
    await until(() => steps.some((step) => step.data === "ended"));
    expect(await app.ended(id)).toMatchObject({ status: "succeeded", usage: { turns: 51, toolCalls: 150 } });

    expect(steps.length).toBeLessThan(17);
    for (const { data } of steps) expect(JSON.stringify(data).length).toBeLessThan(300);
    // The median, since a sweep falls into a turn now and then.
    const trips = tripsAtTurn.slice(1).map((count, turn) => count - tripsAtTurn[turn]);
    expect(trips.sort((a, b) => a - b)[25]).toBe(2);
  });

  test("of 100 turns with 40 KB results stores each result once, and leaves only a row and a mark in Redis", async () => {
    const app = await deployOn(counted, services, "reader.ts", reading(100, 1, 40_000));
    services.bridge.requests.length = 0;
    const id = await app.start("reader");
    await until(() => app.driver.steps.some((step) => step.data === "ended"));

    const results = 100 * 40_000;
    const written = services.bridge.requests.reduce((sum, request) => sum + request.bytes, 0);
    expect(written).toBeGreaterThan(results);
    expect(written).toBeLessThan(results * 1.25);
    expect(JSON.stringify(app.driver.steps).length).toBeLessThan(101 * 1000);
    expect((await app.trace(id)).filter((entry) => entry.type === "call.finished")).toHaveLength(100);

    const redis = await createClient({ url: services.redis.url }).connect();
    onTestFinished(() => redis.destroy());
    expect(
      (await redis.keys(`${app.env.APP_NAME}:run:*`)).map((key) => key.split(":").at(-1)).sort(),
    ).toEqual(["closed", "row"]);
  });

  test.for([STACKS.node, STACKS.workerd])(
    "$name: keeps a 25 MB result in the bucket, and reads its end",
    async (stack) => {
      const app = await deployOn(stack, services, "reader.ts", ({ turn, results }) => {
        if (turn === 1) return { calls: [{ name: "page", input: { n: 1, bytes: 25 * 2 ** 20 } }] };
        if (turn === 2)
          return {
            calls: [
              { name: "read_stored", input: { id: /"id":"(\w+)"/.exec(results[0])[1], find: "<end>" } },
            ],
          };
        return { text: results[1] };
      });
      const run = await app.ended(await app.start("reader"));
      expect(run.output).toContain(`[Found at byte ${25 * 2 ** 20 - 5}.]`);
    },
  );
});
