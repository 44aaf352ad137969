import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

const HELPDESK_SECRET = `whsec_${Buffer.from("the helpdesk's own secret").toString("base64")}`;

function mainJob(stack, services) {
  test(`${stack.name}: killed in the label call and in the approval wait, it makes one label and one refund`, {
    timeout: 180_000,
  }, async () => {
    const shop = await startShop();
    onTestFinished(shop.stop);
    const app = await deployOn(stack, services, "returns.ts", returnsScript, {
      SHOP_URL: shop.url,
      HELPDESK_SECRET,
    });
    async function deliver() {
      const [body, now] = [JSON.stringify({ order: "A-1001", message: "Too long." }), new Date()];
      const headers = {
        "webhook-id": "ticket-1",
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": await new Webhook(HELPDESK_SECRET).sign("ticket-1", now, body),
        connection: "close",
      };
      return (await fetch(`${app.url}/hooks/helpdesk`, { method: "POST", headers, body })).json();
    }

    shop.labelsHang = true;
    const { id } = await deliver();
    await until(() => shop.labels.length === 1);
    await app.kill();
    shop.labelsHang = false;
    await app.restart();

    const approval = await app.approvalOf(id);
    expect(approval).toMatchObject({ tool: "refund", input: { usd: 189 }, approvers: ["lead"] });
    await app.kill();
    await app.restart();
    expect(await deliver()).toEqual({ outcome: "duplicate", id });
    expect(shop.refunds).toEqual([]);
    expect((await app.approve(approval, "lead")).status).toBe(200);

    const run = await app.ended(id);
    expect(shop.labels).toHaveLength(1);
    expect(shop.refunds).toMatchObject([{ order: "A-1001", usd: 189 }]);
    expect(run).toMatchObject({ status: "succeeded", usage: { turns: 4, toolCalls: 4, estimated: false } });
    expect(run.report).toMatchObject({
      done: [
        { tool: "create_label", confirmedBy: "reconcile", operationId: shop.labels[0].reference },
        { tool: "refund", approvedBy: ["lead"], operationId: shop.refunds[0].reference },
      ],
      uncertain: [],
      needsYou: [],
    });
    const types = (await app.trace(id)).map((entry) => entry.type);
    expect(types.join(" ")).toContain("call.started worker.lost call.unknown call.finished");
    expect(app.model.requests).toHaveLength(4);
  });
}

mainJob(STACKS.embedded, {});

describe.skipIf(!available("redis-server", "minio"))("on shared services", () => {
  const services = useServices();
  for (const stack of [STACKS.redis, STACKS.node, STACKS.workerd]) mainJob(stack, services);
});
