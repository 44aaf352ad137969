import { describe, expect, onTestFinished, test } from "vitest";
import { never } from "../support/apps.ts";
import { startBank } from "../support/bank.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

describe.skipIf(!available("redis-server", "minio"))(
  "a workflow with every kind of wait, killed during its writes",
  () => {
    const services = useServices();

    test.for([STACKS.node, STACKS.workerd])(
      "$name: no step is taken twice",
      { timeout: 120_000 },
      async (stack) => {
        // Both places are taken by a write that has landed, so none is caught on its way.
        const bank = await startBank(() => [3, 4].includes(bank.payments.length) && never());
        onTestFinished(bank.stop);
        const app = await deployOn(
          stack,
          services,
          "ordering.ts",
          ({ messages }) => ({ text: `For ${messages[0].text}` }),
          bank.env,
        );
        await app.api("/events", { name: "delivered", data: { early: true } });
        const id = await app.start("ordering", {});
        const { digest, rows, id: approval } = await app.approvalOf(id);
        await app.api(`/approvals/${approval}/decision`, {
          decision: "approve",
          digest,
          except: [rows.find(({ item }) => item === "6").digest],
        });
        await until(() => bank.payments.length === 4);
        await app.kill();
        await app.restart();

        expect(await app.ended(id)).toMatchObject({
          status: "succeeded",
          output: [["For 1", "For 2", "For 3", "For 4", "For 5", null], { early: true }],
          usage: { turns: 6, toolCalls: 5 },
        });
        expect(bank.payments.map(({ to }) => to).sort()).toEqual([1, 2, 3, 4, 5]);
      },
    );
  },
);
