import { alertOnce } from "../channels/routes.ts";
import { parseDueMember } from "../run/due.ts";
import type { Move, Turn } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { newCommit } from "../storage/store.ts";
import { HOUR, SECOND } from "../util/duration.ts";
import { backoff } from "../util/time.ts";

const PAGE = 200;

/** For a run that the code no longer fits. Failing would throw its work away, though a rollback may be minutes off. */
export async function waitForCode({ rt, runId, agent, state }: Turn, mismatch: string): Promise<Move> {
  const reason = `The code of "${agent.name}" has changed under this run, or depends on something outside its steps. ${mismatch} Nothing more is done until code that fits is deployed, or the run is cancelled.`;
  await alertOnce(rt, ["code", runId], `${reason} (${runId})`, `changed code of "${agent.name}"`);
  await rt.store.commit(newCommit([{ op: "insert", key: keys.outgrown, member: `${runId}:${agent.name}` }]));
  const until = rt.now() + backoff(state.parksInARow + 1, 10 * SECOND, HOUR);
  return { to: "park", wait: { for: "code", reason, until } };
}

/** After a deploy. A wake that is lost here only leaves its run to the hourly look. */
export async function wakeOutgrown(rt: Runtime): Promise<void> {
  for (let before: string | undefined; ; ) {
    const members = await rt.store.members(keys.outgrown, { before, limit: PAGE });
    if (members.length === 0) return;
    await rt.store.commit(newCommit(members.map((member) => ({ op: "remove", key: keys.outgrown, member }))));
    await rt.signal(members.map((member) => ({ kind: "run", ...parseDueMember(member) })));
    before = members.at(-1);
  }
}
