import { describe, expect, onTestFinished, test } from "vitest";
import { startBank } from "../support/bank.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

function script({ turn, messages, results }) {
  if (turn > 1) return { text: results[0] };
  const isChild = messages[0].text === "Pay.";
  return {
    calls: [
      isChild ? { name: "pay", input: {} } : { name: "delegate", input: { role: "helper", task: "Pay." } },
    ],
  };
}

describe.skipIf(!available("redis-server", "minio"))(
  "a subagent's tool needs approval; restart; approve",
  () => {
    const services = useServices();

    test.for([STACKS.node, STACKS.workerd])(
      "$name: the child finishes, and the parent gets its result",
      { timeout: 120_000 },
      async (stack) => {
        const bank = await startBank();
        onTestFinished(bank.stop);
        const app = await deployOn(stack, services, "harness-family.ts", script, bank.env);
        const id = await app.start("boss", "Go.", { customer: "ann" });
        const { children } = await app.runWhen(id, (run) => run.waiting?.for === "child");
        const approval = await until(() => app.approvalOf(children[0].id));
        await app.kill();
        await app.restart();
        await app.approve(approval, "lead");

        const run = await app.ended(id);
        expect(bank.payments).toMatchObject([{ to: "ann", key: "the-key-of-ann" }]);
        expect(run).toMatchObject({
          status: "succeeded",
          shown: { depth: 0 },
          report: { done: [{ tool: "pay" }] },
        });
        expect(run.output).toContain('{"to":"ann","key":"[secret]"}');
      },
    );
  },
);
