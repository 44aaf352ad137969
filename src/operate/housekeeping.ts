import pLimit from "p-limit";
import {
  archiveRows,
  dropFromPage,
  dropStaleRows,
  parsePage,
  readPage,
  rowsIn,
  sweepLitter,
} from "../records/archive.ts";
import { forgetOldActions } from "../records/audit.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { HOUR, SECOND } from "../util/duration.ts";
import { expireRun } from "./erase.ts";

/** What is left is still due the next time. A Worker's request has a limit on its calls too. */
const LIMITS = { ms: 30 * SECOND, runsInWorker: 1000 };
const BATCH = 100;
/** Spares a page from being written anew for each run of it that expires. */
const PAGE_GRACE_MS = HOUR;

/** Erases the runs whose retention is over, and moves finished runs' rows out of the store. */
export async function keepHouse(rt: Runtime): Promise<void> {
  const stopAt = rt.now() + LIMITS.ms;
  const cutOff = rt.app.retention === false ? 0 : rt.now() - rt.app.retention;
  let tried = 0;
  const hasTime = (): boolean => rt.now() < stopAt && !(rt.inWorker && tried >= LIMITS.runsInWorker);
  const expire = (runIds: string[]): Promise<boolean[]> =>
    pLimit(Math.min(rt.parallelReads, 8)).map(
      runIds,
      async (runId) => hasTime() && ++tried > 0 && expireRun(rt, runId, cutOff),
    );

  // First, or a run would expire by the end that its old row has.
  await dropStaleRows(rt);
  while (hasTime()) {
    const due = await rt.store.due(keys.finished, cutOff, BATCH);
    const expired = await expire(due.map(({ member }) => member));
    if (due.length < BATCH || !expired.includes(true)) break;
  }
  for (const { member } of await rt.store.due(keys.pageAges, cutOff - PAGE_GRACE_MS, BATCH)) {
    if (!hasTime()) break;
    const page = parsePage(member);
    const text = await readPage(rt, page);
    const old = (text ? rowsIn(text) : [])
      .filter(({ endedAt = "" }) => Date.parse(endedAt) <= cutOff)
      .map(({ id }) => id);
    // A run that has a row in the store again was reopened, and this row of it is stale.
    const { values } = await rt.store.read({ values: old.map(keys.row) });
    const sealed = old.filter((_, index) => !values[index]);
    const expired = await expire(sealed);
    const kept = new Set(sealed.filter((_, index) => !expired[index]));
    await dropFromPage(rt, page, new Set(old.filter((id) => !kept.has(id))));
  }
  while (rt.now() < stopAt + LIMITS.ms && (await archiveRows(rt)));
  await Promise.all([sweepLitter(rt), forgetOldActions(rt)]);
}
