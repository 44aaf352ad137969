import type { App } from "../../src/definitions/app.ts";
import type { Env } from "../../src/definitions/setup-error.ts";
import type { Settings } from "../../src/settings.ts";

export interface Setup {
  app: App;
  settings: Settings;
  env: Env;
}

export interface Finding {
  status: "ok" | "warn" | "fail";
  /** What was found and, unless it is "ok", what to do about it. */
  text: string;
}

/** One line of `belay doctor`. It leaves no data behind. */
export interface Check {
  name: string;
  run(signal: AbortSignal): Promise<Finding>;
  /** Follows the cause, if `run` throws or takes too long. */
  onError: Finding;
  timeoutMs?: number;
}

export const ok = (text: string): Finding => ({ status: "ok", text });
export const warn = (text: string): Finding => ({ status: "warn", text });
export const fail = (text: string): Finding => ({ status: "fail", text });
