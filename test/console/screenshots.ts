// Plays three weeks of two examples on a scripted model, and writes docs/console.png.
// Given a folder, it also saves every page there: light and dark, at 360 and 1,280 pixels.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { defineApp } from "belay-agents";
import { scriptedModel, testApp, withModel } from "belay-agents/testing";
import { chromium } from "playwright-core";
import { startBilling } from "../../examples/invoices/billing.ts";
import { invoicesScript } from "../../examples/invoices/script.ts";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { webhookSecret } from "../../examples/support/run-demo.ts";
import { serveLocally } from "../../examples/support/serve.ts";

const [startAt, token, folder] = ["2027-03-01T09:00:00Z", crypto.randomUUID(), process.argv[2]];
const [shop, billing] = [await startShop(), await startBilling(12, Date.parse(startAt))];
Object.assign(process.env, {
  SHOP_URL: shop.url,
  BILLING_URL: billing.url,
  HELPDESK_SECRET: webhookSecret(),
});
const returns = (await import("../../examples/returns/belay.config.ts")).default;
const invoices = (await import("../../examples/invoices/belay.config.ts")).default;

let pauseMs = 0;
const REASONING = ["The order and the policy come first.", "Unused and in time, so a label is due."];
async function script(turn) {
  await sleep(pauseMs);
  return turn.instructions.includes("reminder")
    ? invoicesScript(turn)
    : { ...returnsScript(turn), reasoning: REASONING[turn.turn - 1] };
}
const config = defineApp({
  agents: returns.agents,
  workflows: invoices.agents,
  people: { lead: {}, finance: {} },
  tokens: { lead: { role: "operate", secret: token } },
  review: { usdPerHour: 45 },
});
const { url } = await serveLocally({
  fetch: async (request) =>
    app.fetch(request.url, {
      method: request.method,
      headers: request.headers,
      body: request.body && (await request.text()),
    }),
});
const app = await testApp(withModel(config, scriptedModel(script, { price: { input: 5, output: 30 } })), {
  startAt,
  env: { BELAY_PUBLIC_URL: url },
});

async function ticket(order) {
  shop.labels.length = shop.refunds.length = 0;
  const reply = await app.deliver("helpdesk", { order, message: "It is unused. Can I send it back?" });
  return app.settled((await reply.json()).id);
}
async function approveAll(minutes) {
  await app.advance(`${minutes}m`);
  for (const approval of await app.approvals()) {
    await app.decide(approval, "approve", { by: approval.approvers[0] });
    await app.settled(approval.runId);
  }
}
for (let day = 0; day < 21; day++) {
  await app.advance("23h");
  for (let job = 0; job < 1 + ((day * 5) % 4); job++) {
    await ticket((day + job) % 11 === 7 ? "A-9999" : `A-100${1 + ((day + job) % 3)}`);
    await approveAll(4 + ((day * 7) % 19));
  }
}
pauseMs = 700;
const done = await ticket("A-1001");
await approveAll(12);
pauseMs = 0;
const [failed, waiting] = [await ticket("A-9999"), await ticket("A-1001")];
const [nightly] = (await (await app.api("/v1/search?agent=invoices")).json()).items.slice(-1);

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
});
const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
await page.goto(`${url}/runs/${done.id}`);
await page.getByLabel("Token").fill(token);
await page.getByLabel("Token").press("Enter");
await page.locator("#timeline").waitFor();
await page.screenshot({ path: new URL("../../docs/console.png", import.meta.url).pathname });

const PAGES = {
  inbox: "/",
  runs: "/runs",
  waiting: `/runs/${waiting.id}`,
  approval: `/approvals/${waiting.report.needsYou[0].approvalId}`,
  workflow: `/runs/${nightly.id}`,
  continue: `/runs/${failed.id}/continue`,
  agents: "/agents",
  agent: "/agents/invoices",
  start: "/agents/returns/start",
  charts: "/charts",
  lessons: "/lessons",
  audit: "/audit",
  login: "/login",
};
for (const [name, path] of folder ? Object.entries(PAGES) : []) {
  await page.goto(`${url}${path}`);
  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 860 });
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png` });
    }
  }
}
await browser.close();
process.exit(0);
