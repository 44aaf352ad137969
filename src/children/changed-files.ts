import type { Changes } from "../run/changes.ts";
import { isReviewer, type RunState } from "../run/state.ts";

/** The files that a child gives its parent as it ends. */
export function changedFiles(state: RunState): Changes["files"] {
  if (isReviewer(state)) return undefined;
  const { created, files } = state;
  const before = new Map(Object.entries(created.changes?.files ?? {}));
  const paths = [...new Set([...before.keys(), ...files.keys()])];
  return Object.fromEntries(
    paths.flatMap((path) =>
      before.get(path)?.sha256 === files.get(path)?.sha256 ? [] : [[path, files.get(path) ?? null]],
    ),
  );
}
