import { atLimit, limitsOf } from "../budget/ask.ts";
import { formatUsd, fromNanos, toNanos } from "../budget/money.ts";
import { pursesOf, roomIn, settle, takeFrom, waitForOthers, whenEmpty } from "../budget/purses.ts";
import type { EntryOf } from "../run/entries.ts";
import type { Lease } from "../run/lease.ts";
import { LOOK, type Move, type Turn } from "../run/turn.ts";
import { outsideOf } from "./fold.ts";

/**
 * Stores a session's start, and reserves all that the run has left, since the agent can't be asked what it
 * will spend. Resolves to a move if it can't start now.
 */
export async function reserveSession(turn: Turn): Promise<Move | undefined> {
  const { rt, lease } = turn;
  const { reportedNanos, keptNanos } = outsideOf(lease.state);
  const { usd } = limitsOf(turn);
  const left = toNanos(usd) - reportedNanos;
  if (left <= 0) {
    const reason = `It reported ${formatUsd(fromNanos(reportedNanos))}, and budget.usd is ${formatUsd(usd)}.`;
    return atLimit(turn, "usd", reason);
  }

  // A reservation that was kept serves the run's later sessions too.
  const purses = pursesOf(turn);
  const room = purses.length > 0 ? await roomIn(rt, purses) : undefined;
  const reserved = Math.max(0, Math.min(left - keptNanos, room?.nanos ?? left));
  const allowed = Math.min(left, keptNanos + reserved);
  if (room && allowed <= 0) return whenEmpty(turn, room.purse);

  lease.propose(
    {
      type: "outside.started",
      usd: fromNanos(reserved),
      allowedUsd: fromNanos(allowed),
      purses: purses.map(({ id }) => id),
    },
    { changes: reserved > 0 ? takeFrom(purses, fromNanos(reserved)) : [] },
  );
  const result = await lease.commit();
  if (result === "applied") return undefined;
  return result === "conflict" ? LOOK : waitForOthers(turn);
}

export type End = Pick<EntryOf<"outside.ended">, "cause" | "crashed" | "conclusion">;

/** Settles on what the session reported. `unused` says that it never got its task. */
export function endSession(lease: Lease, end: End, { unused = false } = {}): void {
  const { session } = outsideOf(lease.state);
  if (!session) return;
  const usd = session.reportedUsd ?? (unused ? 0 : null);
  // What lies between its own reservation and what it was allowed has been charged before.
  const charged =
    usd === null ? session.usd : Math.min(usd, session.usd) + Math.max(0, usd - session.allowedUsd);
  lease.record({ type: "outside.ended", ...end, usd }, { changes: settle(session, charged) });
}

/** A session never outlasts the move that began it, so one that is still open has lost its worker. */
export function settleLostSession(lease: Lease): void {
  if (lease.state.outside) endSession(lease, { cause: "The worker was lost.", crashed: "worker" });
}
