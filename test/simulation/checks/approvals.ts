import { APPROVAL_LASTS_MS, type Input, MAX_AMOUNT, whoMustApprove } from "../app.ts";
import type { Decision, ProposedCall, Stored } from "../books.ts";
import { MAX_SKEW_MS } from "../schedule.ts";
import type { World } from "../world.ts";

const amountSeen = ({ seen }: Decision): number => (seen.input as Input).amount;

/** Judged by the app's own rule and the true time, not by what the approval says of itself. */
function flawIn(decision: Decision, journal: Stored[]): string | undefined {
  const { by, seen, digest, at } = decision;
  if (!whoMustApprove(amountSeen(decision)).approvers.includes(by)) return "is from the wrong person";
  if (digest !== seen.digest) return "has a stale digest";
  const asked = journal.find(({ entry }) => entry.type === "approval.requested" && entry.id === seen.id);
  return asked && at < asked.storedAt + APPROVAL_LASTS_MS + 2 * MAX_SKEW_MS ? undefined : "is too late";
}

export function checkApprovals(world: World, call: ProposedCall, journal: Stored[]): void {
  const violate = (problem: string): void =>
    world.violate("a gated call has its approval", `${call.input.ref} ${problem}.`);
  const onAction = call.decisions.filter(({ seen, reply }) => seen.kind === "action" && reply !== "refused");
  for (const decision of onAction) {
    if (decision.reply !== "accepted") continue;
    const flaw = flawIn(decision, journal);
    if (flaw) violate(`got a decision that ${flaw}`);
    if (decision.decision === "deny" && call.requests.length > 0) violate("ran though it was denied");
  }

  for (const { input, calledAt } of call.requests) {
    const { approvers, quorum } = whoMustApprove(input.amount);
    const forThis = onAction.filter(
      (each) =>
        each.decision === "approve" &&
        each.at <= calledAt &&
        (each.editedTo?.amount ?? amountSeen(each)) === input.amount &&
        !flawIn(each, journal),
    );
    const votes = approvers.filter((person) => forThis.some(({ by }) => by === person)).length;
    const edited = input.amount !== call.input.amount;
    if (input.amount > MAX_AMOUNT) violate("ran though it is not allowed");
    if (votes < quorum) violate(`ran for ${input.amount} with ${votes} of ${quorum} approvals`);
    if (edited && forThis.length === 0) violate(`ran for ${input.amount}, which nobody asked for`);
    if (edited) world.reach("a call runs as edited");
    if (quorum > 0) world.reach(quorum > 1 ? "a call runs with a quorum" : "a call runs with one approval");
  }
}
