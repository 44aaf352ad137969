import { decide } from "../../src/approvals/decide.ts";
import type { ApprovalView, Notice } from "../../src/index.ts";
import { SECOND } from "../../src/util/duration.ts";
import { Refusal } from "../../src/util/refusal.ts";
import { BYSTANDER, type Input } from "./app.ts";
import { type Decision, landings, type ProposedCall } from "./books.ts";
import type { Engine } from "./engine.ts";
import type { Answer } from "./schedule.ts";
import type { Situation } from "./situations.ts";
import type { World } from "./world.ts";

/** What a person does with a notice. Asked about an outcome, they look, and say what they find. */
export const ANSWERS = [
  "approves",
  "denies",
  "edits",
  "ignores it",
  "answers twice",
  "passes it to the wrong person",
  "sends a stale digest",
  "answers just before it expires",
  "answers after it expires",
] as const;

const PROMPTLY: Answer = { act: "approves", afterMs: 100, amount: 0 };

export function receiveNotice(world: World, engine: Engine, notice: Notice): void {
  if (notice.kind === "alert") world.reach("the operator is alerted");
  if (notice.kind !== "approval") return;
  const { approval: seen, to } = notice;
  world.books.notices.add(`${seen.id} ${to}`);
  const call = world.books.callFor(seen.input as Input);
  for (const sent of decisionsFor(call.plan.answers.shift() ?? PROMPTLY, call, seen, world.now)) {
    submit(world, engine, call, { by: to, seen, digest: seen.digest, ...sent });
  }
}

type Sent = Pick<Decision, "at"> & Partial<Decision>;

function decisionsFor(
  { act, afterMs, amount }: Answer,
  call: ProposedCall,
  seen: ApprovalView,
  now: number,
): Sent[] {
  const plain = { at: now + afterMs };
  const expiry = Date.parse(seen.expiresAt);
  switch (act) {
    case "approves":
      return [plain];
    case "denies":
      return [seen.kind === "action" ? { ...plain, decision: "deny" } : plain];
    case "edits":
      return [seen.kind === "action" ? { ...plain, editedTo: { ...call.input, amount } } : plain];
    case "ignores it":
      return [];
    case "answers twice":
      return [plain, plain];
    case "passes it to the wrong person":
      return [{ at: now, by: BYSTANDER }, plain];
    case "sends a stale digest":
      return [{ at: now, digest: staleDigest(call, seen) }, plain];
    case "answers just before it expires":
      return [{ at: expiry - afterMs }];
    case "answers after it expires":
      return [{ at: expiry + 10 * SECOND + afterMs }];
  }
}

function staleDigest({ decisions }: ProposedCall, { digest }: ApprovalView): string {
  return decisions.find(({ seen }) => seen.digest !== digest)?.seen.digest ?? "0".repeat(digest.length);
}

function submit(
  world: World,
  engine: Engine,
  call: ProposedCall,
  given: Sent & Pick<Decision, "by" | "seen" | "digest">,
): void {
  engine.call(given.at, async (rt) => {
    const found = landings(call).length > 0 ? "happened" : "not_happened";
    const decision = given.decision ?? (given.seen.kind === "action" ? "approve" : found);
    const booked: Decision = { ...given, decision, at: world.now, reply: "unanswered" };
    call.decisions.push(booked);
    try {
      const { by, seen, digest, editedTo } = given;
      const { status } = await decide(rt, seen.id, by, { decision, digest, input: editedTo });
      booked.reply = "accepted";
      world.reach(`decided: ${editedTo ? "edit" : decision}`);
      if (status === "needs_others") world.reach("a decision needs others");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      booked.reply = "refused";
      world.reach(`decision refused: ${error.code}` as Situation);
      if (error.message.endsWith("it has expired.")) world.reach("a decision comes after the expiry");
    }
  });
}
