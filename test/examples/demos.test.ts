import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { meetingScript } from "../../examples/meeting/script.ts";
import { startModelServer } from "../support/model-server.ts";
import { launch, ROOT, runToEnd } from "../support/process.ts";

// What `npm start` runs once it has built the package, as `npm test` has.
const START = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"))
  .scripts.start.split(" ")
  .at(-1);

function npmStart({ onTestFinished }, args, env = {}) {
  const demo = launch(process.execPath, [START, ...args], { env });
  onTestFinished(demo.kill);
  return runToEnd(demo);
}

test.concurrent.for([
  [["--approve"], /looked up, not repeated.*The shop has 1 label and 1 refund/s],
  [["meeting"], /result: .*"timeUnknownFor":\["counsel@partner.example"\].*The calendar has/s],
  [["weekly-report"], /stale.*missing.*conflict.*## Sources/s],
  [["--approve", "trip"], /is closed.*withdrawn.*has a booking from 2027-05-14/s],
  [["blog-post", "--approve"], /is missing.*needs renewing.*The blog has 1 post/s],
  [
    ["invoices", "--approve"],
    /a table of 400 calls.*398 done, 1 skipped, 1 failed.*sent 398 reminders, with 0 repeats.*sent 418 reminders, with 0 repeats/s,
  ],
  [["factory", "--approve"], /a scripted ACP agent.*test 0: \{"ok":false.*test 1: \{"ok":true.*Fixes #7/s],
])("npm start -- %j runs to its end, on a model that it calls scripted", async ([args, story], context) => {
  const { code, output } = await npmStart(context, args);
  expect(output).toMatch(story);
  expect(output).toContain("Model: a scripted one");
  expect(code).toBe(0);
});

test("with a key a demo asks the model's server, and a failed run is exit code 1", async (context) => {
  const claim = { text: JSON.stringify({ start: "2027-03-09T12:00:00Z", timeUnknownFor: [] }) };
  const model = await startModelServer((turn) => (turn.turn === 1 ? meetingScript(turn) : claim));
  context.onTestFinished(model.stop);
  const { code, output } = await npmStart(context, ["meeting"], model.env);
  expect(output).toMatch(/Model: a real one.*read_calendars.*no such event.*The run failed/s);
  expect(code).toBe(1);
});

test("an unknown name lists the examples", async (context) => {
  const { code, output } = await npmStart(context, ["support"]);
  expect(output).toMatch(/no example "support".*blog-post.*meeting.*returns.*trip.*weekly-report/);
  expect(code).toBe(2);
});
