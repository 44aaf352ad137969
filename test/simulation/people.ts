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
  if (seen.kind === "budget") {
    grantMore(world, engine, seen, to);
    return;
  }
  const [call] = callsIn(world, seen);
  for (const sent of decisionsFor(call.plan.answers.shift() ?? PROMPTLY, call, seen, world.now)) {
    const unticked = world.schedule.unticksSecondRows && !sent.decision ? seen.rows?.slice(1, 2) : undefined;
    const except = unticked?.map(({ digest }) => digest);
    submit(world, engine, { by: to, seen, digest: seen.digest, except, ...sent });
  }
}

/** Once for each limit, and then no more. */
function grantMore(
  world: World,
  engine: Engine,
  { id, runId, digest, input }: ApprovalView,
  by: string,
): void {
  const { grants } = world.books;
  const key = `${runId} ${Object(input).limit}`;
  const ids = grants.get(key) ?? new Set<string>();
  if (ids.size === 0) grants.set(key, ids.add(id));
  world.reach(ids.has(id) ? "more of a budget is granted" : "more of a budget is denied");
  engine.call(world.now + PROMPTLY.afterMs, (rt) =>
    decide(rt, id, by, { decision: ids.has(id) ? "approve" : "deny", digest }).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    }),
  );
}

const callsIn = ({ books }: World, { rows, input }: ApprovalView): ProposedCall[] =>
  (rows ?? [{ input }]).map((row) => books.callFor(row.input as Input));

type Sent = Pick<Decision, "at"> & Partial<Decision> & { except?: string[] };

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
      return [
        seen.kind === "action" && !seen.rows ? { ...plain, editedTo: { ...call.input, amount } } : plain,
      ];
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

function submit(world: World, engine: Engine, given: Sent & Pick<Decision, "by" | "seen" | "digest">): void {
  const { by, seen, digest, editedTo, except } = given;
  engine.call(given.at, async (rt) => {
    const calls = callsIn(world, seen);
    const found = landings(calls[0]).length > 0 ? "happened" : "not_happened";
    const decision = given.decision ?? (seen.kind === "action" ? "approve" : found);
    // For a table, each row gets the decision as if it had been asked alone.
    const booked = calls.map((call, row) => {
      const { input, digest = "" } = seen.rows?.[row] ?? seen;
      const own: Decision = {
        ...given,
        seen: { ...seen, input },
        decision: except?.includes(digest) ? "deny" : decision,
        at: world.now,
        reply: "unanswered",
      };
      call.decisions.push(own);
      return own;
    });
    try {
      const { status } = await decide(rt, seen.id, by, { decision, digest, input: editedTo, except });
      for (const each of booked) each.reply = "accepted";
      world.reach(`decided: ${editedTo ? "edit" : decision}`);
      if (calls.length > 1) world.reach(except?.length ? "a row is unticked" : "a table is decided");
      if (status === "needs_others") world.reach("a decision needs others");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      for (const each of booked) each.reply = "refused";
      world.reach(`decision refused: ${error.code}` as Situation);
      if (error.message.endsWith("it has expired.")) world.reach("a decision comes after the expiry");
    }
  });
}
