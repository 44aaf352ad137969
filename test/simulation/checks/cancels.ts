import type { ProposedCall, Stored } from "../books.ts";
import type { World } from "../world.ts";

/**
 * A call starts when its intent or its reservation is stored, and its request leaves a moment later. So
 * the outside world may get one request for each of those that was stored before the cancel, and no more.
 * A child that is only no longer needed may still settle a call that it has begun.
 */
export function checkCancel(world: World, runId: string, calls: ProposedCall[], journal: Stored[]): void {
  const cancel = journal.findIndex(({ entry }) => entry.type === "cancel.requested");
  if (cancel < 0) return;
  const isFirm = !Object(journal[cancel].entry).gently;
  const before = journal.slice(0, cancel).map(({ entry }) => entry);
  const starts = new Map<string, number>();
  let latest: string[] = [];
  const steps = new Map<string, string>();
  for (const entry of before) {
    if (entry.type === "model.replied") latest = entry.message.calls.map(({ id }) => id);
    if (entry.type === "step.started" && entry.arguments)
      steps.set(entry.call, JSON.parse(entry.arguments).ref);
    if (entry.type !== "call.started") continue;
    const ref = steps.get(entry.call) ?? latest[Number(entry.call.split(".")[1]) - 1] ?? "";
    starts.set(ref, (starts.get(ref) ?? 0) + 1);
  }
  for (const { input, requests } of calls) {
    if (requests.length > (starts.get(input.ref) ?? 0) && (isFirm || !starts.has(input.ref)))
      world.violate("nothing starts after a cancel", `${input.ref} was sent.`);
  }
  const reserved = before.filter(({ type }) => type === "model.requested").length;
  if ((world.books.modelRequests.get(runId) ?? 0) > reserved)
    world.violate("nothing starts after a cancel", `${runId} asked the model.`);
}
