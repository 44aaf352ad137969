import { stringify } from "safe-stable-stringify";
import { redactJson } from "../boundaries/redact.ts";
import { asKept, redactRecord } from "../records/redaction.ts";
import type { RunRef } from "../run/due.ts";
import type { Entry } from "../run/entries.ts";
import type { Scope } from "../run/turn.ts";
import { LOG_LEVELS, type Log } from "../util/log.ts";
import { describeError, iso } from "../util/text.ts";

/** For tools and hooks. It never throws: a throw would leave a write's outcome unknown. */
export function runLog(scope: Scope): Log {
  const { rt, runId, agent, secrets } = scope;
  const about = { runId, agent: agent.name };
  const clean = (text: string): string => redactRecord(rt, secrets.redact(text));
  return (level, message, fields) => {
    try {
      const json = stringify(fields ?? {}, (_key, each) =>
        each instanceof Error ? describeError(each, asKept(scope)) : each,
      );
      const safe = redactJson(JSON.parse(json ?? "{}"), clean);
      rt.log(LOG_LEVELS.includes(level) ? level : "info", clean(String(message)), { ...safe, ...about });
    } catch {
      rt.log("error", "A log line could not be written.", about);
    }
  };
}

/** Once `last` is stored. A reason can quote content, so these lines have none. */
export function logPause(log: Log, { runId, agent }: RunRef, last: Entry | undefined): void {
  if (last?.type === "run.parked")
    log("info", "A run waits.", { runId, agent, for: last.for, until: iso(last.until) });
  else if (last?.type === "run.ended") log("info", "A run ended.", { runId, agent, status: last.status });
}
