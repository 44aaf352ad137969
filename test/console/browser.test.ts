import { askPerson, webhook, workflow } from "belay-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, spyTool } from "../support/apps.ts";
import { useBrowser } from "../support/browser.ts";
import { available } from "../support/services.ts";
import { clerk, served, signIn } from "./setup.ts";

describe.skipIf(!available("chromium"))("the console in Chromium", () => {
  const newPage = useBrowser();
  async function open(app, name, path = undefined) {
    const page = await newPage({ javaScriptEnabled: true });
    page.setDefaultTimeout(25_000);
    return { page, ...(await signIn(page, app, name, path)) };
  }

  test("follows a run from a signed webhook, through an edited approval, to an accepted job", async () => {
    const refund = spyTool("refund", {
      input: z.object({ usd: z.number() }),
      approval: { approvers: ["lead"] },
      run: () => "RF-1",
    });
    const on = [
      webhook({
        name: "helpdesk",
        sender: "standard",
        secret: `whsec_${btoa("a secret that is long enough")}`,
      }),
    ];
    const script = [
      { reasoning: "It is within the period.", ...calls(["refund", { usd: 189 }]) },
      "Refunded.",
    ];
    const app = await served(clerk(script, { tools: [refund], on, accept: "person" }));
    const { page, press, follow, text, goto } = await open(app, "lead");
    expect(await text("main")).toContain("Nothing needs you");

    const { id } = await (await app.deliver("helpdesk", { order: "A-1001" })).json();
    await page.getByRole("link", { name: "Approve refund?" }).waitFor();
    await follow("Approve refund?");
    await app.advance("2m");
    await page.getByText("Change the arguments").click();
    await page.getByLabel("usd").fill("150");
    await press("Approve");
    await app.settled(id);
    expect(refund.inputs()).toEqual([{ usd: 150 }]);

    await follow("See that run");
    expect(await text("#report")).toMatch(/RF-1\s+Confirmed by the tool, approved by lead/);
    expect(await text("#timeline")).toContain("It is within the period.");
    await app.advance("1m");
    await press("Accept");
    expect(await text("main")).toContain("Nothing needs you");

    await follow("Charts");
    expect(await text("#accepted > strong")).toBe("1");
    expect(
      (await page.locator("#accepted g title").allTextContents()).filter((day) => day.endsWith("1 of 1")),
    ).toHaveLength(1);
    expect(await text("#reviewing > strong")).toMatch(/^3(\.\d)? min$/);
    expect(await text("#cost > strong")).toMatch(/^\$3\.\d\d$/);

    await goto(`/runs/${id}`);
    await follow("Propose a lesson");
    await press("Propose");
    expect(await text(".lesson")).toContain("usd 150 rather than 189");
    const [lesson] = (await (await app.api("/v1/lessons")).json()).items;
    const tally = (passed) => ({ passed, of: 3, usd: null, ms: 1 });
    const scores = { verdict: "passed", without: tally(1), with: tally(3) };
    await app.api(`/v1/lessons/${lesson.id}/evals`, {
      ...scores,
      digest: lesson.digest,
      models: ["scripted"],
      cases: [{ name: "rope", ...scores }],
    });
    await goto("/");
    await follow("usd 150");
    expect(await text("#evals")).toMatch(/1 of 3 passed · unknown.*3 of 3 passed/s);
    await press("Accept");
    await press("Withdraw");
    expect(await text("h1")).toMatch(/withdrawn/i);
  });

  test("a live page keeps focus, typed text and open rows, and text stays text", async () => {
    const hostile = `</textarea></pre><img src=x onerror=alert(1)> a\u202Eb ${"long".repeat(80)}`;
    const tools = [spyTool("send", { run: () => hostile })];
    const app = await served(
      clerk(({ turn }) => ({ text: hostile, ...calls(["send", { hostile, turn }]) }), { tools }),
    );
    const { id } = await app.run("clerk", hostile);
    const { page, press, follow, text, goto } = await open(app, "oncall", `/runs/${id}`);
    await page.locator(".span summary").first().click();
    await page.getByLabel("Message").fill("Wait for");
    await app.decide((await app.approvals())[0], "approve");
    await page.getByText("Confirmed by the tool").waitFor();
    await page.keyboard.type(" me");
    expect(await page.getByLabel("Message").inputValue()).toBe("Wait for me");
    expect(await text(".span[open] pre")).toContain("<img src=x onerror=alert(1)> a\\u202eb");
    await press("Send");
    expect(await app.trace(id)).toContainEqual(
      expect.objectContaining({ text: "Wait for me", by: "oncall" }),
    );
    for (const path of ["/", "/runs", "/agents", "/agents/clerk", "/audit", `/runs/${id}`]) {
      await goto(path);
      expect(await page.locator("img").count()).toBe(0);
    }

    await follow("Cancel");
    expect((await app.settled(id)).endedAt).toBe(null);
    await press("Cancel the run");
    await page.getByRole("link", { name: "Erase" }).waitFor();
    await follow("Erase");
    await press("Erase the run");
    expect((await app.api(`/v1/runs/${id}`)).status).toBe(404);
  });

  test("pauses an agent, starts a run, and continues it without repeating its write", async () => {
    const pay = spyTool("pay", { approval: false });
    const app = await served(
      clerk([calls("pay"), "Paid."], {
        tools: [pay],
        budget: { turns: 1 },
        context: z.object({ order: z.string() }),
      }),
    );
    const { page, press, follow, text, goto } = await open(app, "oncall", "/agents/clerk");
    await press("Pause");
    await follow("Start a run");
    await page.getByLabel("What should it do?").fill("Pay.");
    await page.getByLabel("order").fill("A-7");
    await press("Start the run");
    expect(await text("#paused")).toContain("clerk is paused");
    expect(pay.spy).not.toHaveBeenCalled();
    const id = new URL(page.url()).pathname.split("/").at(-1);
    await goto("/agents/clerk");
    await press("Resume");
    expect(await app.settled(id)).toMatchObject({ status: "stopped", context: { order: "A-7" } });

    await goto(`/runs/${id}`);
    await follow("Continue");
    await page.getByLabel("Turns").fill("4");
    await press("Continue the run");
    expect(await app.settled(id)).toMatchObject({ output: "Paid.", budget: { turns: 5 } });
    expect(pay.spy).toHaveBeenCalledOnce();
  });

  test("goes by keyboard from one decision to the next, and folds a long workflow", async () => {
    const send = spyTool("send");
    const items = Array.from({ length: 60 }, (_, index) => `item-${index}`);
    const run = (_input, step) =>
      step.each("mail", items, { key: (item) => item }, (item, step) => step.tool(send, { item }));
    const app = await served(
      clerk([calls(["ask_person", { question: "Which size?" }]), "Done."], { tools: [askPerson()] }),
      workflow({ name: "mailing", tools: [send], run }),
    );
    const [table, asking] = [await app.run("mailing", {}), await app.run("clerk", "Go.")];
    const { page, press, text, goto, follow } = await open(app, "oncall", "/runs");
    const keys = (typed) => Promise.all([page.waitForEvent("load"), page.keyboard.type(typed)]);
    await page.keyboard.type("/mailing");
    await keys("\n");
    expect(await page.locator("[data-row]").count()).toBe(1);
    await keys("gi");
    await keys("jjk\n");
    await page.getByLabel("Your answer").fill("Large.");
    await press("Send answer");
    expect(await text(".heading")).toMatch(/Approve 60 calls to send\?\s+The workflow mailing/);
    await page.getByLabel("item-3", { exact: true }).uncheck();
    await press("Approve the ticked rows");
    expect((await app.settled(asking.id)).status).toBe("succeeded");
    await app.settled(table.id);
    expect(
      send
        .inputs()
        .map(({ item }) => item)
        .sort(),
    ).toEqual(items.filter((item) => item !== "item-3").sort());

    await goto(`/runs/${table.id}`);
    expect(await page.locator(".span").count()).toBeLessThan(5);
    await follow("Show 60 items");
    await follow("Later");
    expect(await text(".pager")).toContain("51 to 60 of 60");
  });
});
