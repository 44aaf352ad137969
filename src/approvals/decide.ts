import { z } from "zod";
import { checkAllowed, checkInput, fix, isBarred, ruleFor } from "../calls/gate.ts";
import { cardRefresh } from "../channels/routes.ts";
import { options } from "../definitions/check.ts";
import { identify, OPERATOR, samePerson } from "../people/identity.ts";
import { arrivalEffects, commitIf } from "../run/arrivals.ts";
import { decision, type EntryOf } from "../run/entries.ts";
import { reviewMs } from "../run/entry-parts.ts";
import { redactorFor, scopeOf } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { digestOf } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError } from "../util/text.ts";
import { mayDecide } from "./approvers.ts";
import { findOpenApproval, type OpenApproval } from "./open.ts";
import { isSatisfied } from "./rule.ts";
import { refuseSecondName } from "./second-name.ts";

export const decisionRequest = options({
  decision,
  digest: z.string("give the digest of the approval that you looked at."),
  input: z.unknown().optional(),
  except: z.array(z.string()).optional(),
  reviewMs: reviewMs.optional(),
  note: z.string().max(4000).optional(),
  answer: z.string().trim().min(1).max(20_000).optional(),
});
export type DecisionRequest = z.infer<typeof decisionRequest>;

export const decided = z.object({
  id: z.string(),
  runId: z.string(),
  decision,
  status: z
    .enum(["decided", "needs_others"])
    .describe('"needs_others": a quorum is not met yet, or the rule gives the edited call to other people.'),
});
export type Decided = z.infer<typeof decided>;

const DECISIONS = {
  action: ["approve", "deny"],
  outcome: ["happened", "not_happened"],
  question: ["answer", "deny"],
  budget: ["approve", "deny"],
};
const MAX_ATTEMPTS = 50;

/** Records one person's decision, if the approval is still open and still the one that they saw. */
export async function decide(
  rt: Runtime,
  id: string,
  who: string | { token: string },
  request: DecisionRequest,
): Promise<Decided> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const open = await findOpenApproval(rt, id);
    const token = typeof who === "string" ? undefined : who.token;
    const by = typeof who === "string" ? who : voterFor(rt, open, who.token, request);
    checkDecision(rt, open, by, request);
    const edit = request.input === undefined ? undefined : await judgeEdit(rt, open, by, request.input);
    const { run, approval } = open;
    const approves = request.decision === "approve" && !edit;
    if (approves && approval.votes.includes(by))
      throw new Refusal("already_decided", "You have already approved this.");
    if (request.decision !== "deny") await refuseSecondName(rt, open, by);
    const redact = request.note || request.answer ? await redactorFor(rt, run) : rt.redact;
    const [note, answer] = [request.note, request.answer].map((text) => (text ? redact(text) : undefined));
    // Judging an edit runs the user's code, which can outlast the approval.
    if (rt.now() >= approval.expiresAt) continue;

    const { runId } = run.state.created;
    const { decision } = request;
    const enough = edit?.approved ?? (!approves || isSatisfied(approval, [...approval.votes, by]));
    const stored = await commitIf(
      rt,
      { is: "length", key: keys.journal(runId), length: run.length },
      arrivalEffects(rt, run.state.created, {
        type: "approval.decided",
        id,
        by,
        token: token === by ? undefined : token,
        reviewMs: request.reviewMs,
        decision,
        note,
        answer,
        edit,
        except: request.except?.length ? request.except : undefined,
      }),
      // At once, since the run itself may be in the middle of a long call.
      cardRefresh(rt, id),
    );
    if (!stored) continue;
    return { id, runId, decision, status: enough ? "decided" : "needs_others" };
  }
  throw new Refusal("unavailable", "The run is changing too fast to record this. Try again.");
}

/** A token that is named after an approver votes as them, and any other as the operator. */
function voterFor(
  { app }: Runtime,
  { run, approval }: OpenApproval,
  token: string,
  { decision }: DecisionRequest,
): string {
  if (token === OPERATOR || mayDecide(app, approval, token)) return token;
  const hasAsked = run.state.requesters.some((each) =>
    samePerson(each, identify(app.people, { name: token })),
  );
  if (approval.notRequester && hasAsked && decision !== "deny")
    throw new Refusal("forbidden", "You asked for this run, so someone else must decide.");
  // They could vote again under their own name.
  if (approval.quorum > 1 && approval.escalation?.approvers.includes(token) && decision !== "deny")
    throw new Refusal("forbidden", "You can approve this once it has been escalated to you.");
  return OPERATOR;
}

function checkDecision(rt: Runtime, open: OpenApproval, by: string, request: DecisionRequest): void {
  const { kind, digest, approvers, rows } = open.approval;
  if (request.digest !== digest) {
    throw new Refusal("digest_mismatch", "The digest is not this approval's. Look at the approval again.");
  }
  if (!DECISIONS[kind].includes(request.decision)) {
    throw new Refusal("invalid_request", `decision: this ${kind} takes "${DECISIONS[kind].join('" or "')}".`);
  }
  if (request.input !== undefined && (kind !== "action" || request.decision !== "approve")) {
    throw new Refusal("invalid_request", 'input: an edit goes only with the "approve" of an action.');
  }
  if (request.input !== undefined && rows)
    throw new Refusal("invalid_request", "input: a table can't be edited. Leave rows out with `except`.");
  if (request.except?.length) {
    const known = new Set(request.decision === "approve" ? rows?.map((row) => row.digest) : []);
    if (!request.except.every((each) => known.has(each)))
      throw new Refusal(
        "invalid_request",
        'except: give digests of this table\'s rows, and only with "approve".',
      );
  }
  if ((request.answer !== undefined) !== (request.decision === "answer")) {
    throw new Refusal("invalid_request", 'answer: give one with the decision "answer", and only then.');
  }
  // The operator can cancel the whole run, so may also deny a part of it.
  if (!mayDecide(rt.app, open.approval, by) && !(by === OPERATOR && request.decision === "deny")) {
    throw new Refusal(
      "forbidden",
      `Only ${approvers.join(", ")} can decide this, through their own link or token.`,
    );
  }
}

/** Puts edited arguments through the same gate as the model's. Resolves to nothing if they are unchanged. */
async function judgeEdit(
  rt: Runtime,
  { run, approval }: OpenApproval,
  by: string,
  input: unknown,
): Promise<EntryOf<"approval.decided">["edit"]> {
  const call = approval.subject;
  if (!call || digestOf(input) === digestOf(approval.input)) return undefined;
  const scope = await scopeOf(rt, run);
  if (typeof scope === "string") throw new Refusal("invalid_input", `This call can't be edited. ${scope}`);
  await scope.secrets.learnAll();
  try {
    const checked = await checkInput(scope, call, input);
    const judged = isBarred(checked) ? checked : await checkAllowed(scope, checked);
    if (isBarred(judged))
      throw new Refusal(judged.outcome === "refused" ? "forbidden" : "invalid_input", judged.text);
    if (fix(scope, judged).digest === approval.digest) return undefined;
    const rule = await ruleFor(scope, judged);
    // An escalation counts for the edit only if the editor is in both: this one's, and the new rule's.
    const escalated =
      rule?.escalation?.approvers.filter((name) => approval.escalatedTo?.includes(name)) ?? [];
    const approved = !rule || isSatisfied({ ...rule, approvers: [...rule.approvers, ...escalated] }, [by]);
    return { ...fix(scope, judged), approved };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      "unavailable",
      `The edit could not be checked, so nothing was decided: ${describeError(error)}`,
    );
  }
}
