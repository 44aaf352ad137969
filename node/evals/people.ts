import { type DecisionRequest, decide } from "../../src/approvals/decide.ts";
import type { Approval, Call, RunState } from "../../src/run/state.ts";
import type { Runtime } from "../../src/runtime.ts";
import { Refusal } from "../../src/util/refusal.ts";
import type { Decision } from "./case.ts";
import { itemOf } from "./journal.ts";
import { misfit } from "./match.ts";
import type { Tape } from "./tape.ts";

/** Decides an approval as people did in the recording, or leaves it to expire. */
export async function decideAsRecorded(
  rt: Runtime,
  tape: Tape,
  state: RunState,
  approval: Approval,
): Promise<void> {
  const { id, digest, rows, members, approvers } = approval;
  const agent = state.created.agent;
  const decisions = rows ? members.map((call) => onAction(tape, agent, call)) : [];
  const chosen = rows ? onTable(decisions) : onOne(tape, agent, approval);
  if (chosen.is === "expire") return;
  const request: DecisionRequest = {
    decision: chosen.is,
    digest,
    note: chosen.note,
    answer: chosen.answer,
    input: chosen.is === "approve" && !approval.editedBy && !rows ? chosen.edit : undefined,
    except:
      chosen.is === "approve"
        ? rows?.filter((_, index) => decisions[index]?.is === "deny").map((row) => row.digest)
        : undefined,
  };
  const voters = approvers.toSorted((a, b) => Number(b === chosen.by) - Number(a === chosen.by));
  try {
    for (const by of voters.filter((name) => !approval.votes.includes(name)))
      if ((await decide(rt, id, by, request)).status === "decided") return;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // An edit closes its approval, and opens another.
    if (error.code !== "closed") tape.gaps.add(`A recorded decision no longer applies: ${error.message}`);
  }
}

function onTable(decisions: Decision[]): Decision {
  return decisions.find(({ is }) => is === "approve") ?? decisions[0] ?? { is: "expire" };
}

function onOne(tape: Tape, agent: string, { kind, subject }: Approval): Decision {
  if (kind === "budget") return tape.take(tape.recorded.moreBudget) ?? { is: "deny" };
  if (kind === "outcome" || !subject) return { is: "expire" };
  if (kind === "action") return onAction(tape, agent, subject);
  const asked = tape
    .callsTo(agent, subject)
    .filter(({ item, decision }) => decision && item === itemOf(subject));
  const same = tape.take(tape.sameAs(agent, subject).filter(({ decision }) => decision));
  // A model never words a question in the same way twice.
  const past = same ?? tape.take(asked);
  if (past && !same) tape.replayed.add("the answer to a question that was worded otherwise");
  if (!past) tape.gaps.add(`The recording has no answer for this call to ${subject.tool}.`);
  return past?.decision ?? { is: "deny" };
}

/** A call that nobody saw is approved: it does not really run, and the expectations judge it. */
function onAction(tape: Tape, agent: string, call: Call): Decision {
  const isBarred = tape.recorded.expect.never.some(
    ({ tool, input = {} }) => tool === call.tool && !misfit(input, call.fixed?.input),
  );
  const overrules = ({ is, edit }: Decision): boolean => is === "deny" || edit !== undefined;
  const same = tape.sameAs(agent, call);
  const like = tape.like(agent, call).flatMap((each) => {
    const applies =
      each.decision &&
      (!overrules(each.decision) || isBarred || (same.includes(each) && each.decision.is === "deny"));
    return applies && each.decision ? [each.decision] : [];
  });
  return tape.take(like) ?? like.at(-1) ?? { is: "approve" };
}
