import { z } from "zod";
import { patiently } from "../run/lease.ts";
import type { Scope } from "../run/turn.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import { DAY } from "../util/duration.ts";
import type { Step } from "./state.ts";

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
export async function claimItems(
  { rt, runId }: Scope,
  items: string[],
  ms: number,
): Promise<(string | undefined)[]> {
  const read = async (values: string[]): Promise<(string | null)[]> =>
    values.length > 0 ? (await patiently(rt, () => rt.store.read({ values }))).values : [];
  for (;;) {
    const values = await read(items.map(keys.item));
    const claims = values.map((value) => (value ? claim.parse(JSON.parse(value)) : undefined));
    // A run settles each item that it began, so what an ended run left open was never begun.
    const holders = [
      ...new Set(claims.flatMap((each) => (each?.open && each.runId !== runId ? [each.runId] : []))),
    ];
    const ended = await read(holders.map(keys.summary));
    const others = claims.map((each) =>
      each?.open && (each.runId === runId || ended[holders.indexOf(each.runId)]) ? undefined : each,
    );

    const checks: Check[] = [];
    const changes: Change[] = [];
    for (const [index, key] of items.map(keys.item).entries()) {
      if (others[index]) continue;
      const value = values[index];
      checks.push(value ? { is: "equal", key, value } : { is: "absent", key });
      changes.push({
        op: "set",
        key,
        value: JSON.stringify({ runId, open: true }),
        ttlMs: Math.max(ms, OPEN_MS),
      });
    }
    const commit = newCommit(changes, checks);
    if (changes.length === 0 || (await patiently(rt, () => rt.store.commit(commit))) === "applied")
      return others.map((each) => each && describe(each));
  }
}

function describe({ runId, open, unfinished }: Claim): string {
  if (open) return `${runId} is doing it.`;
  return unfinished ? `${runId} may have written for it, and did not finish it.` : `${runId} has done it.`;
}

/** An item that is not done, and for which nothing can have been written, is left for the next run. */
export function settleClaim(
  runId: string,
  { claim }: Step,
  state: "done" | "unfinished" | "untouched",
): Change[] {
  if (!claim) return [];
  const key = keys.item(claim.key);
  if (state === "untouched") return [{ op: "delete", key }];
  const kept: Claim = { runId, unfinished: state === "unfinished" || undefined };
  return [{ op: "set", key, value: JSON.stringify(kept), ttlMs: claim.ms }];
}
