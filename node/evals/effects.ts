import { isUtf8 } from "node:buffer";
import { keepText } from "../../src/calls/stored-text.ts";
import type { RunInfo } from "../../src/capabilities/run-info.ts";
import { type Files, openFiles } from "../../src/files/files.ts";
import { type Changes, ifAny } from "../../src/run/changes.ts";
import type { Content } from "../../src/run/entry-parts.ts";
import type { Blobs } from "../../src/storage/blobs.ts";
import type { Effects, Told } from "./case.ts";

/** Resolves to nothing if the blob can't be had. */
export type ReadBlob = (key: string) => Promise<Uint8Array | undefined>;

/** A journal's changes as a case keeps them. A file that can't be had is left out. */
export async function toEffects(changes: Changes | undefined, read: ReadBlob): Promise<Effects | undefined> {
  const { state, notes, flags, marks, files = {}, media = [] } = changes ?? {};
  const kept: NonNullable<Effects["files"]> = {};
  const refs = { ...Object.fromEntries(media.map((ref) => [ref.path, ref])), ...files };
  for (const [path, ref] of Object.entries(refs)) {
    const bytes = ref && (await read(ref.key));
    if (bytes === null) kept[path] = null;
    if (!bytes) continue;
    const buffer = Buffer.from(bytes);
    const isText = isUtf8(buffer) && !buffer.includes(0);
    kept[path] = isText ? { text: buffer.toString() } : { base64: buffer.toString("base64") };
  }
  const shown = media.map(({ path }) => path).filter((path) => kept[path]);
  return ifAny({
    state,
    notes,
    flags,
    marks: marks && ifAny(marks),
    files: Object.keys(kept).length > 0 ? kept : undefined,
    shown: shown.length > 0 ? shown : undefined,
  });
}

async function writeFiles(files: Files, { files: given = {}, shown = [] }: Effects): Promise<void> {
  for (const [path, file] of Object.entries(given)) {
    if (file) await files.write(path, "text" in file ? file.text : Buffer.from(file.base64, "base64"));
    else if (files.stat(path)) files.remove(path);
  }
  for (const path of shown) files.show(path);
}

export async function applyEffects(run: RunInfo<unknown>, effects: Effects = {}): Promise<void> {
  await writeFiles(run.files, effects);
  for (const [key, { value, shown }] of Object.entries(effects.state ?? {}))
    run.state.set(key, value, { shown });
  for (const note of effects.notes ?? []) run.note(note);
  for (const flag of effects.flags ?? []) run.flag(flag);
  if (effects.marks) run.mark(effects.marks);
}

/** Stores what a run is told at its start or midway. A stored text is named by its content, so its id still holds. */
export async function restore(
  blobs: Blobs,
  runId: string,
  { input: text, whole, effects = {} }: Told,
): Promise<{ input: Content; changes: Changes }> {
  const changes: Changes = { marks: effects.marks };
  await writeFiles(
    openFiles({ blobs, runId, snapshot: new Map(), changes, redact: (same) => same }),
    effects,
  );
  const stored =
    whole === undefined ? undefined : (await keepText(blobs, runId, whole, { inlineBytes: 0 })).stored;
  return { input: { text, stored }, changes };
}
