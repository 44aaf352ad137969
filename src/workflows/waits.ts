import { finishedEntry } from "../calls/finish.ts";
import { iso } from "../util/text.ts";
import { BRIEF_MS } from "./calls.ts";
import { keepValue } from "./keep.ts";
import { listen, stopListening } from "./mailbox.ts";
import { isAbandoned, type Round, waitsFor } from "./round.ts";
import type { StepCall } from "./state.ts";
import { NO_RESULT } from "./values.ts";

/** Advances a sleep, or a wait for a webhook or an event. Its start must be stored. */
export async function advanceWait(round: Round, call: StepCall): Promise<void> {
  const { turn } = round;
  const { name, until = 0, mailbox, listening, heard, within } = call.step;
  const abandoned = isAbandoned(round, call);
  if (heard) turn.lease.record(finishedEntry(call, "done", await keepValue(turn, heard.json)));
  else if (mailbox && !listening && !abandoned) {
    await listen(turn, call.id, mailbox);
    turn.lease.record({ type: "step.listening", call: call.id });
  } else if (abandoned || turn.rt.now() >= until) {
    if (mailbox) await stopListening(turn, call.id, mailbox);
    // A proposal, so that an event that got in just before still counts.
    turn.lease.propose(finishedEntry(call, abandoned ? "skipped" : "done", { text: NO_RESULT }));
  } else {
    // Beside another step, a sleep is mostly the loser of a race.
    if (!mailbox && within?.step.open === 1 && until - turn.rt.now() < BRIEF_MS) round.slots.hold(call);
    const reason = `It ${mailbox ? "waits for" : "sleeps in"} "${name}" until ${iso(until)}.`;
    waitsFor(round, { for: mailbox ? "event" : "sleep", reason, until });
    round.idle.set(call, "waiting");
  }
}
