import { type Client, followRun, narrator, type Patience } from "../../../src/http/client.ts";
import type { Entry } from "../../../src/run/entries.ts";
import { oneLine } from "../../../src/util/text.ts";

export interface ProgressOptions extends Patience {
  /** Gets each entry of the run and of the children that are shown, with its lines. */
  onEntry(entry: Entry, lines: string[]): void;
}

/** Follows a run and its children until they have ended. Of a fan-out's children, it follows one item's. */
export async function followFamily(
  app: Client,
  id: string,
  options: ProgressOptions,
  prefix = "",
): Promise<void> {
  const { tell, isQuiet } = narrator();
  const children: Promise<unknown>[] = [];
  for await (const { entry } of followRun(app, id, options)) {
    options.onEntry(
      entry,
      tell(entry).map((line) => prefix + line),
    );
    if (entry.type !== "child.started" || isQuiet(entry.call)) continue;
    const label = `${prefix}  [${oneLine(entry.role)}] `;
    // The parent's own stream tells of an outage, and its report of what the child did.
    const child = followFamily(app, entry.runId, { ...options, onOutage: undefined }, label);
    children.push(child.catch(() => options.onEntry(entry, [`${label}Its steps can't be shown.`])));
  }
  await Promise.all(children);
}
