import { CLAIM_MS, isSpansId, queued } from "../../src/channels/queue.ts";
import type { Runtime } from "../../src/runtime.ts";
import { keys } from "../../src/storage/keys.ts";

/** Whether a notice has yet to end its first try. */
export async function hasUntriedNotice({ store, now }: Runtime): Promise<boolean> {
  const due = await store.due(keys.dueNotices, now() + CLAIM_MS, 100);
  const ids = due.map(({ member }) => member).filter((id) => !isSpansId(id));
  const { values } = await store.read({ values: ids.map(keys.notice) });
  return values.some((value) => value && queued.parse(JSON.parse(value)).failures === 0);
}
