import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

/** Starts Chromium for the tests of a group. Each page that it opens has cookies of its own, and no JavaScript unless asked. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  });
  afterAll(() => browser.close());
  return async (options = {}) => {
    const page = await browser.newPage({
      javaScriptEnabled: false,
      viewport: { width: 360, height: 700 },
      ...options,
    });
    onTestFinished(() => page.close());
    return page;
  };
}

/** Serves a fetch handler on loopback for one test, and resolves to its origin. */
export async function serveForTest(fetch) {
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Presses Enter on a button, named or located, or in a field, and waits for the next page. */
export async function press(page, target) {
  const control =
    typeof target === "string" ? page.getByRole("button", { name: target, exact: true }) : target;
  await Promise.all([page.waitForEvent("load"), control.press("Enter")]);
}
