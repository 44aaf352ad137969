import type { Entry } from "../run/entries.ts";
import type { Runtime } from "../runtime.ts";

/** The fields of an entry under which users', tools' and models' words are. Ids, names and addresses of approvers are not. */
const CONTENT = new Set(
  `after answer arguments before cause content context earlier event evidence feedback flags input instructions item
  json lacking message misfit note notes output preface preview problem reason reasoning result state text
  transformed`.split(/\s+/),
);

/** The app's own `redact`. It fails closed. */
export function redactRecord({ app, log }: Pick<Runtime, "app" | "log">, text: string): string {
  if (!app.redact) return text;
  try {
    const safe = app.redact(text);
    if (typeof safe !== "string") throw new Error("it must return text.");
    return safe;
  } catch {
    // The error may quote the text.
    log("error", "The app's redact threw or gave no text, so a text was dropped.");
    return "[not kept]";
  }
}

/** An entry as it is kept once its run is over. */
export function redactEntry(rt: Runtime, entry: Entry): Entry {
  const inUserData = (value: unknown): unknown =>
    typeof value === "string"
      ? redactRecord(rt, value)
      : mapChildren(value, (_key, child) => inUserData(child));
  const inOurs = (key: string, value: unknown): unknown => {
    if (typeof value === "string") return CONTENT.has(key) ? redactRecord(rt, value) : value;
    if (Array.isArray(value)) return value.map((each) => inOurs(key, each));
    // A provider's own copy of its reply can't be redacted in part.
    if (key === "native") return undefined;
    return isUserData(entry, key) ? inUserData(value) : mapChildren(value, inOurs);
  };
  const safe = mapChildren(entry, inOurs) as Entry;
  if (safe.type === "step.started" && safe.kind === "item") safe.name = redactRecord(rt, safe.name);
  return safe;
}

/** Elsewhere `input` and `result` are a text with its place in the blob store. */
function isUserData({ type }: Entry, key: string): boolean {
  if (key === "input") return type !== "run.created" && type !== "event.received" && type !== "model.replied";
  if (key === "result") return type !== "call.finished" && type !== "call.landed";
  return key === "context" || key === "transformed" || key === "state";
}

function mapChildren(value: unknown, map: (key: string, child: unknown) => unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((child) => map("", child));
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, map(key, child)]));
}
