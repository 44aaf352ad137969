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
import { settleStray } from "../records/strays.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { HOUR, SECOND } from "../util/duration.ts";
import { deleteLateWrites, expireRun } from "./erase.ts";

/** For one round. A Worker's request may make 10,000 calls, and a run takes about ten, and more for each file. */
const LIMITS = { ms: 30 * SECOND, runsInWorker: 250 };
const BATCH = 100;
/** Spares a page from being written anew for each run of it that expires. */
const PAGE_GRACE_MS = HOUR;

/** Is given a run's id or a blob's key. Resolves to false if that must stay for now. */
type Erase = (member: string) => Promise<boolean>;

/**
 * Erases the runs whose retention is over, and moves finished runs' rows out of the store. Resolves to whether
 * another round should follow at once: this one got somewhere, and was cut short.
 */
export async function keepHouse(rt: Runtime): Promise<boolean> {
  const stopAt = rt.now() + LIMITS.ms;
  const cutOff = rt.app.retention === false ? 0 : rt.now() - rt.app.retention;
  let [tried, erased] = [0, 0];
  const hasTime = (): boolean => rt.now() < stopAt && !(rt.inWorker && tried >= LIMITS.runsInWorker);
  const inBatch = (members: string[], erase: Erase): Promise<boolean[]> =>
    pLimit(Math.min(rt.parallelReads, 8)).map(members, async (member) => {
      if (!hasTime()) return false;
      tried++;
      const isErased = await erase(member);
      if (isErased) erased++;
      return isErased;
    });
  const expire = (runId: string): Promise<boolean> => expireRun(rt, runId, cutOff);
  async function eraseDue(key: string, at: number, erase: Erase): Promise<void> {
    while (hasTime()) {
      const due = (await rt.store.due(key, at, BATCH)).map(({ member }) => member);
      if (!(await inBatch(due, erase)).includes(true) || due.length < BATCH) return;
    }
  }

  // First, or a run would expire by the end that its old row has.
  await dropStaleRows(rt);
  await eraseDue(keys.erasedRuns, rt.now(), (runId) => deleteLateWrites(rt, runId).then(() => true));
  await eraseDue(keys.finished, cutOff, expire);
  await eraseDue(keys.strays, rt.now(), (key) => settleStray(rt, key).then(() => true));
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
    const expired = await inBatch(sealed, expire);
    const kept = new Set(sealed.filter((_, index) => !expired[index]));
    await dropFromPage(rt, page, new Set(old.filter((id) => !kept.has(id))));
  }
  const isCutShort = erased > 0 && !hasTime();
  while (rt.now() < stopAt + LIMITS.ms && (await archiveRows(rt)));
  await Promise.all([sweepLitter(rt), forgetOldActions(rt)]);
  return isCutShort;
}
