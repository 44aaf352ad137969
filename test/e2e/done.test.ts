import { describe, expect, onTestFinished, test } from "vitest";
import { calls, never } from "../support/apps.ts";
import { startBank } from "../support/bank.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

function script({ turn, messages }) {
  const { text } = messages[0];
  if (text !== "Go.")
    return { text: JSON.stringify({ passed: text.includes("pay {}"), problem: "Untrue." }) };
  return turn === 2 ? calls("pay") : { text: '{"paid": true}' };
}

describe.skipIf(!available("redis-server", "minio"))(
  "a false claim, a repair, and a kill during the check",
  () => {
    const services = useServices();

    test.for([STACKS.node, STACKS.workerd])(
      "$name: the check runs again, and neither the write nor the review does",
      { timeout: 120_000 },
      async (stack) => {
        const bank = await startBank();
        const auditor = await startBank(() => auditor.payments.length === 1 && never());
        onTestFinished(bank.stop);
        onTestFinished(auditor.stop);
        const env = { ...bank.env, AUDIT_URL: auditor.env.BANK_URL };
        const app = await deployOn(stack, services, "checked.ts", script, env);
        const id = await app.start("payer", "Go.");
        await until(() => auditor.payments.length === 1);
        await app.kill();
        await app.restart();

        expect(await app.ended(id)).toMatchObject({
          status: "succeeded",
          output: { paid: true },
          children: [{ status: "succeeded" }, { status: "succeeded" }],
          report: { checked: "Checks passed: 2 of 2." },
        });
        expect([bank.payments.length, auditor.payments.length]).toEqual([1, 2]);
      },
    );
  },
);
