import { z } from "zod";
import type { Outcome } from "../run/entries.ts";
import { patiently } from "../run/lease.ts";
import { haveEnded } from "../run/load.ts";
import { isUncertain } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import { DAY } from "../util/duration.ts";
import type { Step, StepCall } from "./state.ts";

/** However briefly a key is remembered, it must last while its item waits. */
const OPEN_MS = 400 * DAY;

/** `open` is dropped, in one commit with the item's end, if the run keeps the item. */
const claim = z.object({
  runId: z.string(),
  open: z.boolean().optional(),
  unfinished: z.boolean().optional(),
});
type Claim = z.infer<typeof claim>;

/** Takes the items that no other run has. Resolves, for each, to why it is not this run's, if it is not. */
export async function claimItems(scope: Scope, items: string[], ms: number): Promise<(string | undefined)[]> {
  const { rt, runId } = scope;
  const read = async (values: string[]): Promise<(string | null)[]> =>
    values.length > 0 ? (await patiently(rt, () => rt.store.read({ values }))).values : [];
  for (;;) {
    const values = await read(items.map(keys.item));
    const claims = values.map((value) => (value ? claim.parse(JSON.parse(value)) : undefined));
    // A run settles each item that it began, so what an ended run left open was never begun.
    const holders = [
      ...new Set(claims.flatMap((each) => (each?.open && each.runId !== runId ? [each.runId] : []))),
    ];
    const ended = await patiently(rt, () => haveEnded(rt, holders));
    const checks: Check[] = [];
    const changes: Change[] = [];
    const reasons = items.map((item, index) => {
      const [key, value, held] = [keys.item(item), values[index], claims[index]];
      const isFree = !held || (held.open && (held.runId === runId || ended[holders.indexOf(held.runId)]));
      const reason = describeOwn(scope, item) ?? (isFree ? undefined : describe(held));
      if (reason) return reason;
      checks.push(value ? { is: "equal", key, value } : { is: "absent", key });
      changes.push(openClaim(runId, { key: item, ms }));
      return undefined;
    });
    const commit = newCommit(changes, checks);
    if (changes.length === 0 || (await patiently(rt, () => rt.store.commit(commit))) === "applied")
      return reasons;
  }
}

function describe({ runId, open, unfinished }: Claim): string {
  if (open) return `${runId} is doing it.`;
  return unfinished ? `${runId} may have written for it, and did not finish it.` : `${runId} has done it.`;
}

/**
 * Why the run itself has an item, if it has. The store can't say: there an open item looks like a claim that a
 * crash left behind, and an item's end may not be stored yet.
 */
function describeOwn({ rt, runId, state }: Scope, key: string): string | undefined {
  const item = state.flow?.claimed.get(key);
  if (!item) return undefined;
  if (!item.finished) return describe({ runId, open: true });
  const kept = keptClaim(runId, item, item.finished.outcome);
  return kept && rt.now() < item.finished.at + (item.step.claim?.ms ?? 0) ? describe(kept) : undefined;
}

/** An item that is not done, and for which nothing can have been written, is left for the next run. */
function keptClaim(runId: string, item: StepCall, outcome: Outcome): Claim | undefined {
  if (outcome === "done") return { runId };
  return item.step.lane.acts.some(mayHaveWritten) ? { runId, unfinished: true } : undefined;
}

/** Also stored with the item's start, since the end of the run's last try may free the key in that commit. */
export const openClaim = (runId: string, { key, ms }: NonNullable<Step["claim"]>): Change => ({
  op: "set",
  key: keys.item(key),
  value: JSON.stringify({ runId, open: true }),
  ttlMs: Math.max(ms, OPEN_MS),
});

export function settleClaim(runId: string, item: StepCall, outcome: Outcome): Change[] {
  const { claim } = item.step;
  if (!claim) return [];
  const key = keys.item(claim.key);
  const kept = keptClaim(runId, item, outcome);
  return [kept ? { op: "set", key, value: JSON.stringify(kept), ttlMs: claim.ms } : { op: "delete", key }];
}

export function mayHaveWritten(call: StepCall): boolean {
  if (!call.child)
    return isUncertain(call) || (call.write !== undefined && call.finished?.outcome === "done");
  const report = call.child.ended?.report;
  return !report || report.done.length + report.uncertain.length > 0;
}
