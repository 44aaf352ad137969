import type { RunState } from "../run/state.ts";
import { shortDigest } from "../util/hash.ts";
import { lineOf } from "./state.ts";

/** Where the item that a step or a run is within keeps files of its own. Empty outside any item. */
export function itemFolderOf({ created, flow }: RunState, callId = ""): string {
  const call = flow?.steps.get(callId);
  const items = call ? lineOf(call).filter(({ step }) => step.kind === "item") : [];
  return items.reduceRight((folder, { id, step }) => {
    const key = step.name.replace(/[^\w-]/g, "_").slice(0, 30);
    // Keys repeat from one fan-out to the next.
    return `${folder}items/${key}-${shortDigest([created.runId, id]).slice(0, 12)}/`;
  }, created.parent?.itemFolder ?? "");
}
