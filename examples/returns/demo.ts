// The returns app and its shop, one signed webhook, and each step as it happens.
import { runDemo, webhookSecret } from "../support/run-demo.ts";
import { returnsScript } from "./script.ts";
import { startShop } from "./shop.ts";

const shop = await startShop();
shop.labelsHang = true;

await runDemo({
  env: { SHOP_URL: shop.url, HELPDESK_SECRET: webhookSecret() },
  config: () => import("./belay.config.ts"),
  script: returnsScript,
  intro: "The stand-in shop's label service is set to hang after it makes a label.",
  async play({ webhook, follow }) {
    const message = "The rope is too long for my gym. It is unused. Can I send it back?";
    await follow(await webhook("helpdesk", { order: "A-1001", message }));
    console.log(`The shop has ${shop.labels.length} label and ${shop.refunds.length} refund.`);
  },
});
