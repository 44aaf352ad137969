import type { Entry } from "../run/entries.ts";
import type { Runtime } from "../runtime.ts";
import type { Redact } from "../util/cut.ts";

/** The fields of an entry under which users', tools' and models' words are. Ids, names and addresses of approvers are not. */
const CONTENT = new Set(
  `after answer arguments before cause content context earlier event evidence feedback flags input instructions item
  json lacking message misfit note notes output preface preview problem reason reasoning result summary
  text title transformed value`.split(/\s+/),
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

/** Gives a text as it will be kept. It is for finding where to cut one, and so logs nothing. */
export function asKept({ rt, secrets }: { rt: Runtime; secrets?: { redact: Redact } }): Redact {
  const quiet = { app: rt.app, log() {} };
  return (text) => redactRecord(quiet, (secrets ?? rt).redact(text));
}

/** These are keyed by paths or names, which could pass for fields. */
const OPAQUE = new Set(["began", "contacts", "files", "outcomes"]);

/** Gives a journal's entries, taken in order, as they are kept once its run is over. */
export function entryRedactor(rt: Pick<Runtime, "app" | "log">): (entry: Entry) => Entry {
  const redact = (text: string): string => redactRecord(rt, text);
  // A workflow's code can build a step's name from data, and later entries give that name as their `tool`.
  const names = new Map<string, string>();
  return (entry) => {
    const safe = redactFields(entry, redact);
    if (safe.type === "step.started" && safe.kind !== "tool") {
      safe.name = redact(safe.name);
      names.set(safe.call, safe.name);
    } else if ("tool" in safe && safe.call) safe.tool = names.get(safe.call) ?? safe.tool;
    if (safe.type === "run.created" && entry.type === "run.created") {
      if (safe.parent?.itemFolder) safe.parent.itemFolder = redact(safe.parent.itemFolder);
      if (JSON.stringify(safe.context) !== JSON.stringify(entry.context)) safe.contextRedacted = true;
    }
    return safe;
  };
}

function redactFields(entry: Entry, redact: (text: string) => string): Entry {
  const inUserData = (value: unknown): unknown =>
    typeof value === "string"
      ? redact(value)
      : mapChildren(value, (_key, child) => inUserData(child), redact);
  const inOurs = (key: string, value: unknown): unknown => {
    if (typeof value === "string") return CONTENT.has(key) ? redact(value) : value;
    if (Array.isArray(value)) return value.map((each) => inOurs(key, each));
    // A provider's own copy of its reply can't be redacted in part.
    if (key === "native") return undefined;
    if (OPAQUE.has(key)) return value;
    if (key === "state") return mapChildren(value, (_name, set) => mapChildren(set, inOurs));
    return isUserData(entry, key) ? inUserData(value) : mapChildren(value, inOurs);
  };
  return mapChildren(entry, inOurs) as Entry;
}

/** Elsewhere `input` and `result` are a text with its place in the blob store. */
function isUserData(entry: Entry, key: string): boolean {
  const { type } = entry;
  // The fold reads what an approval of more budget asks for.
  if (type === "approval.requested" && entry.kind === "budget") return false;
  if (key === "input") return type !== "run.created" && type !== "event.received" && type !== "model.replied";
  if (key === "result") return type !== "call.finished" && type !== "call.landed";
  return key === "context" || key === "transformed" || key === "value";
}

function mapChildren(
  value: unknown,
  map: (key: string, child: unknown) => unknown,
  rename = (key: string): string => key,
): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((child) => map("", child));
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [rename(key), map(key, child)]));
}
