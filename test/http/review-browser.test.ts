import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { clerk, spyTool } from "../support/apps.ts";
import { available } from "../support/services.ts";

describe.skipIf(!available("chromium"))("the review page in Chromium", () => {
  let browser;
  beforeAll(async () => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  });
  afterAll(() => browser.close());

  async function review(input, { text = "", ...options } = {}) {
    const send = spyTool("send", {
      input: z.object({ to: z.string(), usd: z.number().max(100) }),
      ...options,
    });
    const app = await clerk({ tools: [send], script: [{ text, calls: [{ name: "send", input }] }, "Done."] });
    const { id } = await app.go();
    const forward = async (request) =>
      app.fetch(new URL(request.url).pathname, {
        method: request.method,
        body: request.body && (await request.text()),
      });
    const server = serve({ fetch: forward, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
    await once(server, "listening");
    const page = await browser.newPage({ javaScriptEnabled: false, viewport: { width: 360, height: 700 } });
    onTestFinished(async () => {
      await page.close();
      server.close().closeAllConnections();
    });
    const { pathname } = new URL(app.link((await app.approvals())[0], "operator"));
    await page.goto(`http://127.0.0.1:${server.address().port}${pathname}`);
    const press = async (name) => {
      await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name }).press("Enter")]);
      return app.settled(id);
    };
    return { app, send, page, press };
  }

  test("shows a model's text as text, hides nothing, and approves exactly that", async () => {
    const to = `</textarea><h1>x</h1> a\u202Eb\r\n${"long".repeat(60)}`;
    const { page, press, send } = await review({ to, usd: 5 }, { text: "<h1>Trust me</h1>" });
    expect(await page.locator("h1").allTextContents()).toEqual(["Approve send?"]);
    expect(await page.locator("dd").first().textContent()).toContain(
      "</textarea><h1>x</h1> a\\u202eb\\r\\nlong",
    );
    const { x, width } = await page.locator("dd").first().boundingBox();
    expect(x + width).toBeLessThanOrEqual(360);
    expect((await press("Approve")).report.done).toHaveLength(1);
    expect(send.inputs()).toEqual([{ to, usd: 5 }]);
    expect(await page.locator("h1").textContent()).toBe("Approved");
  });

  test("keeps a refused edit in the form, and runs the corrected one", async () => {
    const { page, press, send } = await review({ to: "ann", usd: 5 });
    await page.getByText("Change the arguments").click();
    await page.locator("#input").fill('{"to": "bo", "usd": 500}');
    await press("Approve");
    expect(await page.getByRole("alert").textContent()).toContain("usd");
    expect(await page.locator("#input").inputValue()).toBe('{"to": "bo", "usd": 500}');
    await page.locator("#input").fill('{"to": "bo", "usd": 50}');
    await press("Approve");
    expect(send.inputs()).toEqual([{ to: "bo", usd: 50 }]);
  });

  test("denies with a note that the model gets", async () => {
    const { app, page, press } = await review({ to: "ann", usd: 5 });
    await page.getByLabel("Note for the agent").fill("Größer als erlaubt & zu spät");
    await press("Deny");
    expect(app.results()[0]).toContain("Größer als erlaubt & zu spät");
  });

  test("asks about an unknown outcome", async () => {
    const { page, press } = await review(
      { to: "ann", usd: 5 },
      { approval: false, run: () => Promise.reject(new Error("reset")) },
    );
    expect(await page.locator("h1").textContent()).toBe("Did send happen?");
    expect((await press("It happened")).report.done).toMatchObject([{ confirmedBy: "operator" }]);
  });
});
