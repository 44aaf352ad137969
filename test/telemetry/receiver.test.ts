// otel-tui is the OpenTelemetry Collector's own OTLP receiver with a terminal viewer behind it.
import { spawn } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { timelineOf } from "../../src/records/timeline.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { freePort } from "../support/ports.ts";
import { scratchFolder } from "../support/process.ts";
import { available } from "../support/services.ts";
import { traced } from "./collector.ts";

/** `script` gives it a terminal. Its screen is read without spaces, which it draws by moving the cursor. */
async function startViewer() {
  const [http, grpc] = [await freePort(), await freePort()];
  const home = scratchFolder();
  const viewer = `otel-tui --host 127.0.0.1 --http ${http} --grpc ${grpc} --disable-internal-metrics`;
  const terminal = spawn(
    "script",
    ["-qc", `echo pid $$.; stty cols 240 rows 80; exec ${viewer}`, "/dev/null"],
    {
      env: { PATH: process.env.PATH, HOME: home.path, TERM: "xterm", LANG: "C.UTF-8" },
    },
  );
  let output = "";
  terminal.stdout.setEncoding("utf8").on("data", (text) => {
    output += text;
  });
  const pid = await eventually(() => Number(/pid (\d+)\./.exec(output)[1]));
  onTestFinished(() => {
    // It outlives its terminal.
    process.kill(pid, "SIGKILL");
    home.remove();
  });
  const url = `http://127.0.0.1:${http}`;
  await eventually(async () => (await fetch(url)).text());
  return {
    url,
    press: (keys) => terminal.stdin.write(keys),
    shows: (text) =>
      eventually(() =>
        expect(stripVTControlCharacters(output).replace(/\s/g, "")).toContain(text.replace(/\s/g, "")),
      ),
  };
}

const canRun = process.platform === "linux" && available("otel-tui", "script");

test.skipIf(!canRun)("the Collector's receiver takes a run's spans", { timeout: 60_000 }, async () => {
  const viewer = await startViewer();
  const app = await traced(
    { OTEL_EXPORTER_OTLP_ENDPOINT: viewer.url, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" },
    {
      tools: [spyTool("refund")],
      done: [{ name: "polite", run: () => true }],
      script: [{ ...calls("refund", "missing"), reasoning: "It is due." }, "Done."],
    },
  );
  const { id } = await app.run("clerk", "Go.");
  await app.decide((await app.approvals())[0], "approve");
  expect((await app.settled(id)).status).toBe("succeeded");

  await viewer.shows("invoke_agent clerk");
  viewer.press("\r");
  for (const text of [`shop (${id.slice(4)})`, "chat scripted", "execute_tool refund", "approval refund"])
    await viewer.shows(text);
  await viewer.shows(`span count: ${timelineOf(await app.trace(id)).length}`);
  await viewer.shows("gen_ai.agent.name: clerk");
  expect(app.logs.filter(({ level }) => level !== "info")).toEqual([]);
});
