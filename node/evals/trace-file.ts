import { existsSync } from "node:fs";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { type Entry, parseEntry } from "../../src/run/entries.ts";
import { readText } from "./case-file.ts";
import type { Source } from "./record.ts";

export function parseTrace(name: string, text: string): Entry[] {
  return text.split("\n").flatMap((line, index) => {
    try {
      return line.trim() ? [parseEntry(line)] : [];
    } catch {
      throw new SetupError(
        `${name}: line ${index + 1} is not an entry of a trace, as this Belay writes them.`,
      );
    }
  });
}

/** Traces, one after another, in any number of files. The first is the run's, and the rest its children's. */
export function readTraceFiles(paths: string[]): { source: Source; runId: string } {
  const runs = new Map<string, Entry[]>();
  let current: Entry[] | undefined;
  for (const path of paths) {
    if (!existsSync(path)) throw new SetupError(`${path} is neither a run's id nor a file.`);
    for (const entry of parseTrace(path, readText(path))) {
      if (entry.type === "run.created") {
        current = [];
        runs.set(entry.runId, current);
      }
      if (!current) throw new SetupError(`${path} does not begin with a run's first entry.`);
      current.push(entry);
    }
  }
  const [runId] = runs.keys();
  if (!runId) throw new SetupError(`${paths[0]} is empty.`);
  return { runId, source: { trace: async (id) => runs.get(id), blob: async () => undefined } };
}
