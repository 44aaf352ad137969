import { CLAIM_MS, isSpansId, queued } from "../../src/channels/queue.ts";
import type { Runtime } from "../../src/runtime.ts";
import { keys } from "../../src/storage/keys.ts";

/** The nonces of the notices that have yet to end their first try. */
export async function untriedNotices({ store, now }: Runtime): Promise<string[]> {
  const due = await store.due(keys.dueNotices, now() + CLAIM_MS, 100);
  const ids = due.map(({ member }) => member).filter((id) => !isSpansId(id));
  const { values } = await store.read({ values: ids.map(keys.notice) });
  const notices = values.flatMap((value) => (value ? [queued.parse(JSON.parse(value))] : []));
  return notices.filter(({ failures }) => failures === 0).map(({ nonce }) => nonce);
}
