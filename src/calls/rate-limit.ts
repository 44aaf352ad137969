import type { Turn } from "../run/turn.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { MINUTE } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { backoff } from "../util/time.ts";
import type { Judged } from "./invoke.ts";

const SLICES = 10;

/**
 * Takes one try from a tool's rate limit, or resolves to when it is worth asking again. A call counts in
 * every window that holds its slice of time, so there is no edge at which twice the limit gets through.
 */
export async function takeRateSlot(
  { rt }: Turn,
  { tool, call, context }: Judged,
): Promise<number | undefined> {
  if (!tool.rateLimit) return undefined;
  const { calls, per, key } = tool.rateLimit;
  const scope = shortDigest([tool.name, per, key ? String(key(context)) : null]);
  const sliceMs = per / SLICES;
  const slice = Math.floor(rt.now() / sliceMs);
  const changes = Array.from(
    { length: SLICES + 1 },
    (_, ahead): Change => ({
      op: "add",
      key: keys.rate(scope, slice + ahead),
      amount: 1,
      limit: calls,
      ttlMs: 2 * per + MINUTE,
    }),
  );
  if ((await rt.store.commit(newCommit(changes))) === "applied") return undefined;
  // The longer a call has waited the longer the queue is, so the less often it asks.
  return (slice + 1) * sliceMs + Math.random() * backoff(call.delays + 1, sliceMs, per);
}
