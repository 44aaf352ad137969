import { z } from "zod";
import type { Actor } from "../people/tokens.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, newCommit } from "../storage/store.ts";
import { DAY } from "../util/duration.ts";
import { iso } from "../util/text.ts";

/** What someone did, where no run's journal says so. It holds names and ids, and no content. */
export const action = z.object({
  at: z.string(),
  by: z.string(),
  action: z.string(),
  target: z.string().optional(),
});
export type Action = z.infer<typeof action>;

const KEPT_MS = 400 * DAY;
const PAGE = 500;

/** For the commit that does the thing. A member begins with its time, and so sorts by it. */
export function actionChange({ now }: Runtime, { name }: Actor, what: string, target?: string): Change {
  const done: Action = { at: iso(now()), by: name, action: what, target };
  return { op: "insert", key: keys.audit, member: `${done.at} ${JSON.stringify(done)}` };
}

export async function recordAction(rt: Runtime, actor: Actor, what: string, target?: string): Promise<void> {
  await rt.store.commit(newCommit([actionChange(rt, actor, what, target)]));
}

export async function listActions(
  { store }: Runtime,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<{ items: Action[]; cursor: string | null }> {
  const members = await store.members(keys.audit, { before: cursor, limit: limit + 1 });
  return {
    items: members
      .slice(0, limit)
      .map((member) => action.parse(JSON.parse(member.slice(member.indexOf(" "))))),
    cursor: members.length > limit ? (members[limit - 1] ?? null) : null,
  };
}

export async function forgetOldActions({ store, now }: Runtime): Promise<void> {
  const old = await store.members(keys.audit, { before: iso(now() - KEPT_MS), limit: PAGE });
  if (old.length > 0)
    await store.commit(newCommit(old.map((member) => ({ op: "remove", key: keys.audit, member }))));
}
