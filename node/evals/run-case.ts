import type { App } from "../../src/definitions/app.ts";
import type { Env } from "../../src/definitions/setup-error.ts";
import { readCase } from "./case-file.ts";
import { DEFAULT_MAX_USD, Meter } from "./meter.ts";
import { type Try, tryCase } from "./score.ts";

export interface RunCaseOptions {
  /** For a real model. `process.env` is not read. */
  env?: Env;
  /** Lets a read that is not in the recording reach the real system. */
  liveReads?: boolean;
  maxUsd?: number;
}

/** Replays a case file once, with no real write, and scores it. */
export async function runCase(app: App, file: string, options: RunCaseOptions = {}): Promise<Try> {
  const { env = {}, liveReads = false, maxUsd = DEFAULT_MAX_USD } = options;
  const recorded = readCase(file);
  return tryCase(app, recorded, { env, liveReads, meter: new Meter(maxUsd) });
}
