import { type Client, narrateReport } from "../../../src/http/client.ts";
import type { RunView } from "../../../src/records/view.ts";
import { appAt, hint } from "./connect.ts";
import { EXIT } from "./exit.ts";
import { exitWith, labelled, note, printJson, show } from "./output.ts";
import { type WatchOptions, watch } from "./watch.ts";

const MAX_HINTS = 5;

/** The report, and then the output as it was written. */
export function describeRun(run: RunView): string[] {
  const { output } = run;
  const result = typeof output === "string" ? output : JSON.stringify(output, null, 2);
  return [
    ...narrateReport({ ...run, output: null }),
    ...labelled("Waiting", run.report.needsYou.length > 0 ? undefined : run.waiting?.reason),
    ...(output === null ? [] : labelled("Result", result)),
  ];
}

/** Follows a run, prints its report, and exits with its status. `close` stops an app in this process. */
export async function followToExit(
  app: Client,
  id: string,
  options: WatchOptions,
  close?: () => Promise<void>,
): Promise<never> {
  const stop = new AbortController();
  const detached = new Promise<undefined>((resolve) => process.once("SIGINT", () => resolve(undefined)));
  const again = `Follow it: ${hint(options, `runs follow ${id}`)}`;
  const run = await Promise.race([detached, watch(app, id, options, stop.signal)])
    .catch((error: unknown) => {
      if (Object(error).code === "unreachable") note(`The run is not cancelled. ${again}`);
      throw error;
    })
    .finally(() => {
      stop.abort();
      return close?.();
    });
  if (run) show(options, run, describeRun(run));
  else if (options.json) printJson({ id });
  if (close && !run?.endedAt)
    note("The app has stopped with this command. The run goes on when you start it: belay dev");

  if (!run) {
    note(
      "",
      "Detached. The run is not cancelled.",
      again,
      `Cancel it: ${hint(options, `runs cancel ${id}`)}`,
    );
    return exitWith(EXIT.detached);
  }
  const { status, report } = run;
  if (status !== "queued" && status !== "running" && status !== "waiting") return exitWith(EXIT[status]);
  for (const approvalId of report.needsYou.flatMap((need) => need.approvalId ?? []).slice(0, MAX_HINTS))
    note(`Look at it: ${hint(options, `approvals show ${approvalId}`)}`);
  note(again);
  return exitWith(EXIT.waiting);
}

export const follow = (id: string, options: WatchOptions): Promise<never> => {
  const app = appAt(options.url);
  // First, so that a wrong address is an error at once, and not an outage to wait out.
  return app("GET /session").then(() => followToExit(app, id, options));
};
