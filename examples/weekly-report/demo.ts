// Monday's report, from a stale file, a missing one, and two that define revenue differently.
import type { RunView } from "belay-agents";
import { runDemo } from "../support/run-demo.ts";
import { MONDAY_MORNING, startDrive } from "./drive.ts";
import { reportScript } from "./script.ts";

const drive = await startDrive();

await runDemo({
  env: { DRIVE_URL: drive.url },
  config: () => import("./belay.config.ts"),
  script: reportScript,
  startAt: MONDAY_MORNING,
  intro: "The shared drive is a stand-in. The clock is moved past Monday 07:00, when the report is due.",
  async play({ app, follow }) {
    await app.advance("1h");
    const { items }: { items: RunView[] } = await (await app.api("/v1/runs")).json();
    if (!items[0]) throw new Error("The schedule started no run.");
    const { id } = await follow(items[0].id);
    console.log(`\n${await (await app.api(`/v1/runs/${id}/artifacts/report.md`)).text()}`);
  },
});
