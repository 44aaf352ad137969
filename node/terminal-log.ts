import { styleText } from "node:util";
import type { Log } from "../src/util/log.ts";
import { oneLine } from "../src/util/text.ts";

const STYLES = { debug: "dim", info: "dim", warn: "yellow", error: "red" } as const;

/** Quoted unless it is one word, so that text from a payload or a model can't pass for another field or line. */
const show = (value: unknown): string =>
  typeof value === "string" && /^[\w.:/-]+$/.test(value) ? value : JSON.stringify(value);

/** For a person at `belay dev`, whose approval links must stand out from the log. */
export const terminalLog: Log = (level, message, fields = {}) => {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${show(value)}`,
  );
  const line = [new Date().toTimeString().slice(0, 8), level, message, ...pairs].join(" ");
  console[level](styleText(STYLES[level], oneLine(line)));
};
