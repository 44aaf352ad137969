import { askPerson } from "belay-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codeIn, mailAbout, mailingApp } from "../email/setup.ts";
import { calls } from "../support/apps.ts";
import { press, serveForTest, useBrowser } from "../support/browser.ts";
import { available } from "../support/services.ts";
import { startSmtp } from "../support/smtp.ts";

const payment = z.object({ to: z.string(), usd: z.number().max(100) });
const sending = (input, send = {}) => ({
  send: { input: payment, ...send },
  script: [calls(["send", input]), "Done."],
});

describe.skipIf(!available("chromium"))("the review page in Chromium", () => {
  const newPage = useBrowser();

  /** Opens the first approval of an app that is mounted under /agents. */
  async function review(options, smtp = undefined) {
    const origin = await serveForTest(async (request) =>
      app.fetch(new URL(request.url).pathname.replace(/^\/agents/, ""), {
        method: request.method,
        headers: request.headers,
        body: request.body && (await request.text()),
      }),
    );
    const app = await mailingApp(smtp, { ...options, env: { BELAY_PUBLIC_URL: `${origin}/agents` } });
    const { run, approval } = await app.go();
    const page = await newPage();
    const link = app.link(approval, approval.approvers[0]);
    await page.goto(link);
    const decide = async (button) => {
      await press(page, button);
      return app.settled(run.id);
    };
    const text = (selector) => page.locator(selector).allTextContents();
    const edit = () => page.getByText("Change the arguments").press("Enter");
    return { app, page, link, approval, decide, text, edit };
  }

  test("shows a model's text as text, hides nothing, and approves exactly that", async () => {
    const to = `</textarea><h1>x</h1> a\u202Eb\r\n${"long".repeat(60)}`;
    const { app, page, decide, text } = await review({
      send: { input: payment, preview: () => ({ summary: to, text: to, before: "", after: to }) },
      script: [{ text: "<h1>Trust me</h1>", calls: [{ name: "send", input: { to, usd: 5 } }] }, "Done."],
    });
    expect(await text("h1")).toEqual(["Approve send?"]);
    expect((await text("dd"))[0]).toContain("</textarea><h1>x</h1> a\\u202eb\\r\\nlong");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await decide("Approve");
    expect(app.send.inputs()).toEqual([{ to, usd: 5 }]);
    expect(await text("h1")).toEqual(["Approved"]);
  });

  test("a change to one field leaves the others exact, whatever they hold, also through the code", async () => {
    const strings = [
      "\nled",
      "crlf\r\n",
      "cr\r",
      " pad\t",
      "",
      "nul\0",
      "\ud800",
      "e\u0301",
      "&amp;\"'",
      "👩‍💻",
    ];
    const input = {
      ...Object.fromEntries(strings.map((each, index) => [`text ${index}`, each])),
      big: 1e21,
      none: null,
      list: [{ a: "x\r\ny" }],
      pick: "a  b\n",
    };
    const shape = Object.fromEntries(Object.keys(input).map((key) => [key, z.string()]));
    const others = {
      big: z.any(),
      none: z.string().nullable(),
      list: z.array(z.any()),
      pick: z.enum([input.pick]),
    };
    const schema = z.object({ ...shape, ...others, usd: z.number(), absent: z.boolean().optional() });
    const smtp = await startSmtp();
    const { app, page, decide, edit } = await review(sending({ ...input, usd: 5 }, { input: schema }), smtp);
    await edit();
    await page.getByLabel("usd").fill("6");
    await press(page, "Approve");
    await page.getByLabel("code").fill(codeIn(await mailAbout(smtp, /^Your code/)));
    await decide("Confirm");

    const { run, approval } = await app.go();
    await page.goto(app.link(approval, "lead"));
    await press(page, "Approve");
    await app.settled(run.id);
    expect(app.send.inputs()).toEqual([6, 5].map((usd) => ({ ...input, usd })));
    expect((await app.trace(run.id)).find(({ type }) => type === "approval.decided").edit).toBeUndefined();
    expect(smtp.mails.filter(codeIn)).toHaveLength(1);
  });

  test("Enter in a field only checks; a refused edit stays in the form, and the corrected one runs", async () => {
    const input = payment.extend({ speed: z.enum(["slow", "fast"]), memo: z.string().optional() });
    const { app, page, approval, decide, text, edit } = await review(
      sending({ to: "ann", usd: 5, speed: "slow", memo: "x" }, { input }),
    );
    await edit();
    await page.getByLabel("speed").selectOption("fast");
    await page.getByLabel("memo").fill("");
    for (const [usd, role, said] of [
      ["1,5", "alert", "write a number"],
      ["500", "alert", "<=100"],
      ["50", "status", "Your changes fit"],
    ]) {
      await page.getByLabel("usd").fill(usd);
      await press(page, page.getByLabel("usd"));
      expect((await text(`[role=${role}]`))[0]).toContain(said);
      expect(await page.getByLabel("usd").inputValue()).toBe(usd);
    }
    expect(await app.approvals()).toEqual([approval]);
    await decide("Approve");
    expect(app.send.inputs()).toEqual([{ to: "ann", usd: 50, speed: "fast" }]);
  });

  test("a note survives a mail outage, a wrong code and going back, and reaches the model", async () => {
    const smtp = await startSmtp();
    const { app, page, link, decide, text } = await review(sending({ to: "ann", usd: 5 }), smtp);
    const note = 'Größer als "erlaubt"\n& zu spät';
    await mailAbout(smtp, /^Approve/);
    await page.getByLabel("Note for the agent").fill(note);
    smtp.refuse = (mail) => `Not now: ${codeIn(mail)}`;
    await press(page, "Deny");
    expect((await text("[role=alert]"))[0]).toContain("could not be mailed");
    expect(app.logs.at(-1).cause).toMatch(/451 Not now: …$/);
    smtp.refuse = undefined;
    await press(page, "Deny");
    await press(page, "Go back");
    await press(page, "Deny");
    await page.getByLabel("code").fill("1");
    await press(page, page.getByLabel("code"));
    expect((await text("[role=alert]"))[0]).toContain(smtp.mails.at(-1).subject.slice(-12));
    await page.getByLabel("code").fill(codeIn(smtp.mails.at(-1)));
    await decide("Confirm");
    expect(app.results()[0]).toContain(note);
    await page.goto(link);
    expect((await text("main"))[0]).toContain("It was denied by lead.");
  });

  test("takes a choice and free text as the answer to a question", async () => {
    const { app, page, decide, text } = await review({
      tools: [askPerson()],
      script: [calls(["ask_person", { question: "Which?", choices: ["Red", "<b>Blue</b>"] }]), "Done."],
    });
    await press(page, "Send answer");
    expect(await text("[role=alert]")).toEqual(["Give an answer first."]);
    await page.getByLabel("<b>Blue</b>").check();
    await page.getByLabel("In your own words").fill("If in stock.");
    await decide("Send answer");
    expect(app.results()[0]).toContain("<b>Blue</b>\n\nIf in stock.");
  });

  test("asks about an unknown outcome", async () => {
    const lost = { approval: false, run: () => Promise.reject(new Error("reset")) };
    const { decide, text } = await review(sending({ to: "ann", usd: 5 }, lost));
    expect(await text("h1")).toEqual(["Did send happen?"]);
    expect((await decide("It happened")).report.done).toMatchObject([{ confirmedBy: "operator" }]);
  });

  test("asks for more budget, and shows what was done with its evidence", async () => {
    const { decide, text } = await review({ send: { approval: false }, budget: { turns: 1, ask: true } });
    expect(await text("h1")).toEqual(["More budget for clerk?"]);
    expect(await text("li blockquote")).toEqual(["send ok"]);
    expect((await decide("Approve")).status).toBe("succeeded");
  });
});
