import assert from "node:assert/strict";
import { test } from "node:test";
import { testApp, withModel } from "belay-agents/testing";
import { scripted } from "./scripted.ts";
import { shop } from "./shop.ts";

// The config reads its secret as it loads.
process.env.HELPDESK_SECRET = `whsec_${btoa("only for tests")}`;
const { default: config } = await import("./belay.config.ts");

test("a refund waits for its approval, and is made once", async (t) => {
  const refund = t.mock.method(shop, "refund", async () => ({ reference: "RF-1" }));
  const app = await testApp(withModel(config, scripted));
  t.after(app.close);

  const response = await app.deliver("helpdesk", { order: "A-1001", message: "It arrived in pieces." });
  const { id } = (await response.json()) as { id: string };
  assert.equal((await app.settled(id)).status, "waiting");
  assert.equal(refund.mock.callCount(), 0);

  for (const approval of await app.approvals()) await app.decide(approval, "approve");
  assert.equal((await app.settled(id)).status, "succeeded");
  assert.equal(refund.mock.callCount(), 1);
});
