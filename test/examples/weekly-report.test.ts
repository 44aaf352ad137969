import { expect, test } from "vitest";
import { MONDAY_MORNING, startDrive } from "../../examples/weekly-report/drive.ts";
import { reportScript } from "../../examples/weekly-report/script.ts";
import { call, insisting, problemsOf, resultsOf, startExample } from "./setup.ts";

const HEADER = "date,metric,definition,value\n";
const FLAGGED = ["wholesale.csv", "marketplace.csv", "Revenue"];
const write = (summary) => call("write_report", { summary });

async function onMonday(script = reportScript, files = {}) {
  const drive = await startDrive();
  for (const [name, data] of Object.entries(files)) drive.files.set(name, Buffer.from(data));
  const options = { standIn: drive, env: { DRIVE_URL: drive.url }, startAt: MONDAY_MORNING };
  const app = await startExample("weekly-report", (turn) => script(turn, drive), options);
  await app.advance("1h");
  const { items } = await (await app.api("/v1/runs")).json();
  const run = await app.settled(items[0].id);
  return { app, run, report: await (await app.api(`/v1/runs/${run.id}/artifacts/report.md`)).text() };
}

test("the stale file, the missing one and the two definitions are flagged, not merged", async () => {
  const { run, report } = await onMonday();
  expect(run).toMatchObject({ status: "succeeded", output: { flagged: FLAGGED } });
  expect(run.report.needsYou.map(({ message }) => message.split(":")[0])).toEqual(FLAGGED);
  expect(report.split("\n").filter((line) => /^[#-] /.test(line))).toEqual([
    "# Week of 2027-01-11 to 2027-01-17",
    "- `wholesale.csv`, stale: It has no row of this week. Its latest is of 2027-01-05.",
    "- `marketplace.csv`, missing: It is not on the drive.",
    "- `Revenue`, conflict: It has 2 definitions, which are totalled apart.",
    "- `Revenue` (`EUR after refunds`): **3454.60**, from `web-shop.csv`",
    "- `Revenue` (`EUR before refunds`): **5080.50**, from `stores.csv`",
    "- `Orders` (`paid orders`): **1201**, from `web-shop.csv`, `stores.csv`",
    "- `Café vouchers` (`sold, in €`): **12.50**, from `web-shop.csv`",
    "- `web-shop.csv`: 6 rows",
    "- `stores.csv`: 3 rows",
  ]);
});

test("sums are exact, and leave out the rows of other weeks", async () => {
  const rows = [
    "11,Fees,EUR,0.1",
    "17,fees.,EUR,0.2",
    "18,Fees,EUR,5",
    "12,Big,EUR,9007199254740993.01",
    "12,Big,EUR,-0.02",
    "12,Loss,EUR,-0.05",
  ];
  const { report } = await onMonday(reportScript, {
    "marketplace.csv": HEADER + rows.map((row) => `2027-01-${row}`).join("\n"),
  });
  for (const text of ["**0.30**", "**9007199254740992.99**", "**-0.05**", "5 rows, and 1 of other weeks"])
    expect(report).toContain(text);
});

test("an ambiguous file is flagged with its cause, and adds nothing", async () => {
  const { report } = await onMonday(reportScript, {
    "marketplace.csv": `${HEADER}2027-01-12,Orders,paid orders,1.234`,
  });
  expect(report).toContain('`marketplace.csv`, unreadable: `Line 2: the value "1.234" is ambiguous.');
  expect(report).toContain("**1201**");
});

test("text from a file stays text", async () => {
  const { report } = await onMonday(reportScript, {
    "marketplace.csv": `${HEADER}2027-01-12,"\`<b>\n# Hi",[a](https://a.example),1`,
    "wholesale.csv": `${HEADER}2027-01-12,Orders,paid orders,\`<i>`,
  });
  expect(report).toContain("- `` `<b> # Hi `` (`[a](https://a.example)`): **1**");
  expect(report).toMatch(/unreadable: `` Line 2: the value "`<i>" .* ``\n/);
});

test("a model that claims a report that it never wrote fails", async () => {
  const { run } = await onMonday(insisting({ flagged: FLAGGED }));
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([expect.stringContaining("There is no file report.md")]);
});

test("a model can neither add a sum of its own nor leave out a flag", async () => {
  const script = insisting({ flagged: ["Revenue"] }, write("Revenue was 8535.10."), write("All is well."));
  const { app, run } = await onMonday(script);
  expect((await resultsOf(app, run, "write_report"))[0]).toMatch(/^invalid.*no digits/s);
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([expect.stringContaining("wholesale.csv")]);
});

test("a report that the drive no longer bears out fails", async () => {
  const { run } = await onMonday(({ turn }, drive) => {
    if (turn === 1) return write("All is well.");
    drive.files.set("stores.csv", Buffer.from(`${HEADER}2027-01-12,Revenue,EUR before refunds,1`));
    return JSON.stringify({ flagged: FLAGGED });
  });
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([expect.stringContaining("The files have changed")]);
});
