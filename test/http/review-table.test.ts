import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codeIn, formClient, mailAbout } from "../email/setup.ts";
import { press, serveForTest, useBrowser } from "../support/browser.ts";
import { startResend } from "../support/resend.ts";
import { available } from "../support/services.ts";
import { fanningOut, numbered } from "../support/tables.ts";

const APPROVE = "Approve the ticked rows";
const BOTH = { approvers: ["lead", "boss"], quorum: 2 };

async function opened(app, person = "lead") {
  const client = formClient(app.fetch, app.link(app.approval, person));
  return Object.assign(client, await client.open());
}

test("only rows that the form ticks are approved, and the record and the closed page count them", async () => {
  const app = await fanningOut(numbered(3));
  const client = await opened(app);
  for (const fields of [{}, { "row-4": "on" }, { "row-1": "" }]) {
    const refused = await client.submit({ decision: "approve", ...fields });
    expect(refused).toMatchObject({ status: 400, html: expect.stringContaining("No row is ticked.") });
    expect(refused.html).not.toMatch(/<input[^>]* checked/);
  }
  expect((await client.submit({ decision: "approve", "row-2": "on", digest: "old" })).status).toBe(409);
  await client.submit({ decision: "approve", "row-2": "on", note: "The others are disputed." });
  expect(await app.sent()).toEqual([2]);

  const outcome = "was approved by lead: 1 of 3 calls, with 2 left out";
  expect((await client.open()).html).toContain(`It ${outcome}.`);
  expect((await (await app.api(`/v1/runs/${app.run.id}/record`)).json()).decisions).toMatchObject([
    {
      outcome,
      said: ["lead: The others are disputed."],
      rows: [{ untickedBy: "lead" }, { input: { n: 2 } }, { untickedBy: "lead" }],
    },
  ]);
});

test("denying runs no row, whatever is ticked", async () => {
  const app = await fanningOut(numbered(3));
  const { html } = await (await opened(app)).submit({ decision: "deny", "row-1": "on" });
  expect(html).toContain("None of the 3 calls will run.");
  expect(await app.sent()).toEqual([]);
});

test("a code confirms the ticks that it was asked for, even if another approver votes meanwhile", async () => {
  const resend = await startResend();
  const app = await fanningOut(numbered(3), { env: resend.env, rule: BOTH });
  const client = await opened(app);
  await client.submit({ decision: "approve", "row-1": "on", "row-2": "on" });
  const code = codeIn(await mailAbout(resend, /^Your code/));
  await app.decide(app.approval, "approve", { by: "boss", except: [app.approval.rows[0].digest] });
  const hidden = { ...client.hidden };
  expect((await client.submit({ code, "row-3": "on" })).html).toContain("That is not the code.");
  client.hidden = hidden;
  expect((await client.submit({ code })).html).toContain("You approved 1 of 3 calls, with 2 left out.");
  expect(await app.sent()).toEqual([2]);
});

test("rows whose arguments all differ share one column, and each is still shown", async () => {
  const app = await fanningOut(numbered(30).map(({ n }) => ({ [`key${n}`]: n })));
  const { html } = await opened(app);
  expect(html.match(/<td/g)).toHaveLength(30);
  expect(html).toContain("<dt>key30</dt><dd>30</dd>");
});

test("a workflow's question comes with its last writes, and their results as text", async () => {
  const app = await fanningOut(numbered(30), {
    tool: { approval: false, run: () => 'Sent "it".' },
    after: (step) => step.ask("go on", { question: "Close the month?", who: { approvers: ["lead"] } }),
  });
  const { html } = await opened(app);
  expect(html).toMatch(/job has a question.*Close the month\?.*In all: 30 × send\. These are the last 20\./s);
  expect(html.match(/<blockquote>Sent &quot;it&quot;\.</g)).toHaveLength(20);
});

describe.skipIf(!available("chromium"))("a table in Chromium", () => {
  const newPage = useBrowser();

  async function review(app, person = "lead") {
    const origin = await serveForTest(async (request) =>
      app.fetch(new URL(request.url).pathname, {
        method: request.method,
        headers: request.headers,
        body: request.body && (await request.text()),
      }),
    );
    const page = await newPage();
    await page.goto(origin + new URL(app.link(app.approval, person)).pathname);
    const box = (n) => page.locator("[type=checkbox]").nth(n - 1);
    return {
      page,
      box,
      text: (selector) => page.locator(selector).allTextContents(),
      ticked: () => page.locator(":checked").count(),
    };
  }

  test("shows all of each row as text, within a phone's width and a desktop's", async () => {
    const to = `</td><h1>x</h1>a\u202Eb${"long".repeat(60)}`;
    const app = await fanningOut(
      [
        { n: 1, to, cc: null },
        { n: 2, to: "Ann" },
      ],
      {
        key: ({ to }) => to.slice(0, 20),
        tool: {
          input: z.object({
            n: z.number(),
            to: z.string().transform((text) => text.length),
            cc: z.null().optional(),
          }),
          preview: ({ n }) => ({
            summary: "For all.",
            text: `<i>${n}</i>`,
            before: "old",
            after: `new ${n}`,
          }),
        },
      },
    );
    const { page, text } = await review(app);
    expect(await text("h1")).toEqual(["Approve 2 calls to send?"]);
    expect(await text(".summary")).toEqual(["For all."]);
    expect(await text("thead th")).toEqual([
      "Item",
      "n",
      "to",
      "cc",
      "Which the tool receives as",
      "Preview",
    ]);
    expect(await text("tbody th")).toEqual(["</td><h1>x</h1>a\\u202eblo", "Ann"]);
    const cells = await text("td");
    expect(cells.slice(0, 3)).toEqual(["1", `"${to.replace("\u202E", "\\u202e")}"`, "null"]);
    expect(cells.slice(5)).toEqual([
      "2",
      '"Ann"',
      "not given",
      "n2to3",
      expect.stringContaining("<i>2</i>oldnew 2"),
    ]);
    for (const width of [360, 1100]) {
      await page.setViewportSize({ width, height: 700 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }
  });

  test("500 rows are decided by keyboard, and their ticks outlast the code and the way back", async () => {
    const resend = await startResend();
    const app = await fanningOut(numbered(500), { env: resend.env });
    const { page, box, ticked, text } = await review(app);
    expect(await ticked()).toBe(500);
    for (const n of [2, 500]) await box(n).press("Space");
    await press(page, box(3));
    expect([await ticked(), await text("[role=status]")]).toEqual([
      498,
      [expect.stringContaining("Nothing is decided")],
    ]);
    await page.getByText("Skip to the decision").press("Enter");
    for (const key of ["Tab", "Tab"]) await page.keyboard.press(key);
    expect(await text(":focus")).toEqual([APPROVE]);
    await press(page, page.locator(":focus"));
    expect(await text("p")).toContain("You ticked 498 of 500 calls, with 2 left out.");
    await press(page, "Go back");
    expect(await ticked()).toBe(498);
    await press(page, page.locator("button.go"));
    await page.getByLabel("code").fill(resend.mails.map(codeIn).findLast(Boolean));
    await press(page, "Confirm");
    expect(await app.sent()).toEqual(
      numbered(499)
        .map(({ n }) => n)
        .filter((n) => n !== 2),
    );
  });

  test("Untick all and Tick all decide nothing, and can't bring back a row that another left out", async () => {
    const app = await fanningOut(numbered(3), { rule: BOTH });
    await app.decide(app.approval, "approve", { by: "boss", except: [app.approval.rows[0].digest] });
    const { page, box, ticked, text } = await review(app);
    expect([await text("tbody th"), await box(1).isDisabled()]).toEqual([
      ["1 Left out by boss", "2", "3"],
      true,
    ]);
    await press(page, "Untick all");
    await press(page, APPROVE);
    expect(await text("[role=alert]")).toEqual([expect.stringContaining("No row is ticked.")]);
    await press(page, "Tick all");
    expect(await ticked()).toBe(2);
    await box(3).uncheck();
    await press(page, APPROVE);
    expect(await app.sent()).toEqual([2]);
  });
});
