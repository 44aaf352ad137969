import { describe, expect, onTestFinished, test } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { startResend } from "../support/resend.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";
import { codeIn, formClient, linkIn, mailAbout } from "./setup.ts";

describe.skipIf(!available("redis-server", "minio"))("on workerd", () => {
  const services = useServices();

  test("a refund is approved through a mailed link and code", { timeout: 180_000 }, async () => {
    const [shop, resend] = await Promise.all([startShop(), startResend()]);
    onTestFinished(shop.stop);
    const app = await deployOn(STACKS.workerd, services, "returns.ts", returnsScript, {
      SHOP_URL: shop.url,
      HELPDESK_SECRET: `whsec_${btoa("the helpdesk's own secret")}`,
      ...resend.env,
    });
    const id = await app.start("returns", "Too long.", { order: "A-1001" });
    await app.approvalOf(id);

    const lead = formClient(fetch, linkIn(await mailAbout(resend, /^Approve refund/)));
    await lead.open();
    expect((await lead.submit({ decision: "approve" })).status).toBe(202);
    const code = codeIn(await mailAbout(resend, /^Your code/));
    expect(await lead.submit({ code })).toMatchObject({ status: 200, setCookie: expect.any(String) });
    expect((await app.ended(id)).status).toBe("succeeded");
    expect(shop.refunds).toHaveLength(1);
  });
});
