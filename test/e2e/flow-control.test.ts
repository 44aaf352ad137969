import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { pay, payerOn } from "../support/paying.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { STACKS, useServices } from "../support/stacks.ts";

const startEach = async (app, agent, inputs) => {
  const ids = [];
  for (const input of inputs) ids.push(await app.start(agent, input));
  return ids;
};

function flowControl(stack, services) {
  describe(stack.name, () => {
    test("a burst queues behind an agent's concurrency, and starves no other agent", async () => {
      const gate = Promise.withResolvers();
      const { app, paid } = await payerOn(stack, services, {
        hold: ({ to }) => to !== "other" && gate.promise,
      });
      const burst = await startEach(
        app,
        "narrow",
        ["a", "b", "c", "d", "e", "f"].map((to) => [pay(to)]),
      );
      await until(() => paid().length === 2);
      expect((await app.ended(await app.start("payer", [pay("other")]))).status).toBe("succeeded");
      await sleep(500);
      expect(paid()).toHaveLength(3);

      gate.resolve();
      await Promise.all(burst.map(app.ended));
      expect(paid().sort().join("")).toBe("abcdefother");
    });

    test("a throttle queues starts, even with a message, and an approval does not queue behind them", async () => {
      const { app, paid } = await payerOn(stack, services);
      const waiting = await app.start("throttled", [pay("approved", 80)]);
      const approval = await app.approvalOf(waiting);
      const burst = await startEach(
        app,
        "throttled",
        Array.from({ length: 30 }, (_, n) => [pay(`burst ${n}`)]),
      );
      await app.api(`/runs/${burst.at(-1)}/messages`, { text: "Hurry." });
      await app.approve(approval, "lead");
      await app.ended(waiting);
      await until(() => paid().length >= 3);
      expect((await app.api(`/runs/${burst.at(-1)}`)).status).toBe("queued");

      await app.api(`/runs/${burst.at(-1)}/cancel`, {});
      expect((await app.ended(burst.at(-1))).status).toBe("cancelled");
    });
  });
}

flowControl(STACKS.embedded, {});

describe.skipIf(!available("redis-server", "minio"))("on shared services", () => {
  flowControl(STACKS.node, useServices());
});
