import { expect, test } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { call, decideOpen, insisting, problemsOf, startExample, WEBHOOK_SECRET } from "./setup.ts";

async function start(script = returnsScript) {
  const shop = await startShop();
  const env = { SHOP_URL: shop.url, HELPDESK_SECRET: WEBHOOK_SECRET };
  const app = await startExample("returns", script, { standIn: shop, env });
  return { shop, app, ask: (order) => app.run("returns", "Can I send it back?", { order }) };
}

test("a label call that times out makes one label", async () => {
  const { shop, ask } = await start();
  shop.labelsHang = true;
  const run = await ask("A-1002");
  expect(run).toMatchObject({ status: "succeeded", output: { decision: "accepted", refundedUsd: 19 } });
  expect(run.report.done[0]).toMatchObject({ tool: "create_label", confirmedBy: "reconcile" });
  expect(shop.labels).toHaveLength(1);
});

test("a second ticket for an order makes no second label or refund", async () => {
  const { shop, ask } = await start();
  await ask("A-1002");
  expect((await ask("A-1002")).status).toBe("succeeded");
  expect([shop.labels.length, shop.refunds.length]).toEqual([1, 1]);
});

test("refusing a late return is a success", async () => {
  const { shop, ask } = await start();
  expect(await ask("A-1003")).toMatchObject({ status: "succeeded", output: { decision: "refused_as_late" } });
  expect([...shop.labels, ...shop.refunds]).toEqual([]);
});

test("a denied refund is reported as none", async () => {
  const { app, ask } = await start();
  await ask("A-1001");
  expect(await decideOpen(app, "deny", "lead")).toMatchObject({
    status: "succeeded",
    output: { refundedUsd: 0 },
  });
});

const refund = (usd) => call("refund", { usd, reason: "Returned" });

test("a model can't end a timely return by calling the item used", async () => {
  const { ask } = await start(insisting({ decision: "refused_as_used", refundedUsd: 0, reply: "No." }));
  expect((await ask("A-1001")).status).toBe("failed");
});

test("a late return gets no label and no refund, whatever the model tries", async () => {
  const answer = { decision: "refused_as_late", refundedUsd: 0, reply: "Too late." };
  const { shop, ask } = await start(insisting(answer, call("create_label"), refund(50)));
  expect((await ask("A-1003")).status).toBe("succeeded");
  expect([...shop.labels, ...shop.refunds]).toEqual([]);
});

test.for([
  ["a return that it never made", "accepted", 189, [], "0 label(s) and 0 USD"],
  ["a refund that it never made", "accepted", 189, [call("create_label")], "1 label(s) and 0 USD"],
  ["a return with no refund", "accepted", 0, [call("create_label")], "Nobody has declined"],
  ["a return with a token refund", "accepted", 1, [call("create_label"), refund(1)], "Nobody has declined"],
  ["that a timely return is late", "refused_as_late", 0, [], "delivered 6 days ago"],
])("a model that claims %s fails", async ([, decision, refundedUsd, calls, problem]) => {
  const { ask } = await start(insisting({ decision, refundedUsd, reply: "Done." }, ...calls));
  const run = await ask("A-1001");
  expect(run).toMatchObject({ status: "failed", output: null });
  expect(problemsOf(run)).toContainEqual(expect.stringContaining(problem));
});
