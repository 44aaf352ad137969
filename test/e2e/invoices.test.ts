import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { startBilling } from "../../examples/invoices/billing.ts";
import { invoicesScript } from "../../examples/invoices/script.ts";
import { never } from "../support/apps.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

function invoiceJob(stack, services, count) {
  test(`${stack.name}: killed halfway through ${count} reminders, it sends each once`, {
    timeout: 240_000,
  }, async () => {
    const billing = await startBilling(count);
    onTestFinished(billing.stop);
    const app = await deployOn(stack, services, "invoices.ts", invoicesScript, { BILLING_URL: billing.url });
    const id = await app.start("invoices");
    const table = await app.approvalOf(id);
    expect([table.rows.length, billing.sent.length]).toEqual([count, 0]);

    // From halfway on, reminders go out and get no reply: the worst moment to die.
    billing.beforeReply = () => billing.sent.length > count / 2 && never();
    const ticks = table.rows.map((_, index) => [`row-${index + 1}`, "on"]);
    const body = new URLSearchParams([["decision", "approve"], ["digest", table.digest], ...ticks]);
    expect((await fetch(app.link(table, "finance"), { method: "POST", body })).status).toBe(200);
    await until(() => billing.sent.length > count / 2);
    // Only for speed: a write that was begun and has not arrived is waited out before it is sent.
    await sleep(500);
    await app.kill();
    const unanswered = billing.sent.slice(count / 2).map(({ reference }) => reference);
    expect(billing.sent.length).toBeLessThan(count);
    billing.beforeReply = undefined;
    await app.restart();

    await until(() => billing.sent.length >= count, 120_000);
    const { status, report } = await app.ended(id);
    expect(billing.sent.map(({ invoice }) => invoice).sort()).toEqual(billing.invoices.map(({ id }) => id));
    expect(status).toBe("succeeded");
    expect(report).toMatchObject({
      items: [{ total: count, done: count }],
      checks: [{ status: "passed" }],
      uncertain: [],
      needsYou: [],
    });
    const lookedUp = report.done.filter(({ confirmedBy }) => confirmedBy === "reconcile");
    expect(lookedUp.map(({ operationId }) => operationId)).toEqual(expect.arrayContaining(unanswered));
    expect(app.model.requests).toHaveLength(count);
  });
}

invoiceJob(STACKS.embedded, {}, 400);

describe.skipIf(!available("redis-server", "minio"))("on shared services", () => {
  const services = useServices();
  for (const stack of [STACKS.redis, STACKS.workerd]) invoiceJob(stack, services, 24);
});
