import { holdsSecret } from "../../../src/boundaries/redact.ts";
import { proposeIntent } from "../../../src/calls/execute.ts";
import { finishedEntry } from "../../../src/calls/finish.ts";
import { outsideOf } from "../../../src/outside/fold.ts";
import type { Call, RunState } from "../../../src/run/state.ts";
import type { Turn } from "../../../src/run/turn.ts";
import { byteLength, KB } from "../../../src/util/text.ts";
import type { Question } from "./connection.ts";
import { describeRequest, PERMISSION_TOOL } from "./permission.ts";
import { mayActOutside, reviewRequest } from "./requests.ts";
import type { FinishedCall, Transcript } from "./transcript.ts";

const MAX_REQUEST_BYTES = 200 * KB;

/** Answers one session's requests for permission, one at a time, and follows those that it allows. */
export class Gatekeeper {
  /** Since when the request at hand has waited for a person. */
  waitingSince: number | undefined;
  /** Why the session must end for the run to go on. */
  interruption: string | undefined;
  readonly #turn: Turn;
  readonly #worktree: string;
  readonly #transcript: Transcript;
  readonly #callOf = new WeakMap<Question, string>();
  /** The calls that are under way, with the agent's ids for them. */
  readonly #allowed = new Map<string, string>();

  constructor(turn: Turn, worktree: string, transcript: Transcript) {
    this.#turn = turn;
    this.#worktree = worktree;
    this.#transcript = transcript;
  }

  /** Whether something that a person approved would be cut short by ending the session now. */
  get hasWriteUnderWay(): boolean {
    return [...this.#allowed.keys()].some((id) => this.#turn.state.calls.get(id)?.write);
  }

  /** Some agents hold an allowed call back until their other requests are answered. */
  get hasCallInProgress(): boolean {
    return [...this.#allowed.values()].some((id) => this.#transcript.isInProgress(id));
  }

  /** Takes the oldest question as far as it can go. Nothing is allowed before that is stored. */
  async seeTo(question: Question | undefined): Promise<void> {
    const { rt, lease } = this.#turn;
    const call = question && this.#callFor(question);
    const standing = call && (await reviewRequest(this.#turn, call));
    this.#setWaiting(standing?.is === "waiting" ? (this.waitingSince ?? rt.now()) : undefined);
    if (!question || standing?.is === "waiting") return;
    if (!call) return question.answer("reject_once");

    if (standing?.is === "ready") {
      // What a rule lets through is the agent's routine. Only what a person approved is a write in the report.
      if (call.approved) proposeIntent(this.#turn, standing.judged);
      else lease.propose({ type: "call.started", call: call.id, tool: call.tool, effect: "local" });
    }
    if ((await lease.commit()) !== "applied") return;
    if (!call.finished) {
      this.#allowed.set(call.id, question.toolCall.toolCallId);
      return question.answer("allow_once");
    }
    if (call.finished.outcome === "over_budget") this.interruption = "It reached a limit.";
    // ACP has no way to give a reason with a refusal, so the agent is started again and told.
    else if (call.decisions.some(({ note }) => note)) this.interruption = "A request was denied with a note.";
    else question.answer("reject_once");
  }

  recordFinished(finished: readonly FinishedCall[]): void {
    for (const [id, toolCallId] of this.#allowed) {
      const result = finished.find((each) => each.id === toolCallId);
      if (result)
        this.#recordDone(id, `${result.failed ? "It ran and failed." : "It ran."} ${result.output}`.trim());
    }
  }

  /** An approved action beyond the worktree stays open, to become unknown: it may have been killed midway. */
  recordTurnEnd(): void {
    for (const id of this.#allowed.keys()) {
      const call = this.#turn.state.calls.get(id);
      if (call && !mayActOutside(call))
        this.#recordDone(id, "It was allowed. The agent finished without saying how it went.");
    }
  }

  #recordDone(id: string, text: string): void {
    const { lease } = this.#turn;
    const call = lease.state.calls.get(id);
    this.#allowed.delete(id);
    if (call) lease.record(finishedEntry(call, "done", { text }, "the agent"));
  }

  #setWaiting(since: number | undefined): void {
    const { lease } = this.#turn;
    this.waitingSince = since;
    const paused = since !== undefined;
    if (paused !== outsideOf(lease.state).session?.paused)
      lease.record({ type: paused ? "outside.paused" : "outside.resumed" });
  }

  /** The call that stands for a question. Nothing, if it is refused without asking anybody. */
  #callFor(question: Question): Call | undefined {
    const { lease, secrets } = this.#turn;
    const known = this.#callOf.get(question);
    if (known) return lease.state.calls.get(known);

    const { request, key } = describeRequest(question.toolCall, this.#worktree);
    const refusal = [
      !question.canAllowOnce && "it can't be allowed only once",
      byteLength(JSON.stringify(request)) > MAX_REQUEST_BYTES && `it is over ${MAX_REQUEST_BYTES / KB} KB`,
      holdsSecret([request, question.toolCall], secrets.redact) && "it holds a secret",
      wasTurnedDown(lease.state, key) && "it was turned down before",
    ].find(Boolean);
    if (refusal) return void this.#transcript.notice(`"${request.title}" was refused: ${refusal}.`);

    const { asked } = outsideOf(lease.state);
    const unused = asked.find((each) => each.key === key && each.call.phase === "ready");
    const id = unused?.call.id ?? `request.${asked.length + 1}`;
    if (!unused)
      lease.record({ type: "outside.asked", call: id, tool: PERMISSION_TOOL, input: request, key });
    this.#callOf.set(question, id);
    return lease.state.calls.get(id);
  }
}

/** A new message may have changed people's minds. */
function wasTurnedDown(state: RunState, key: string): boolean {
  return outsideOf(state).asked.some(
    ({ key: other, heard, call: { finished } }) =>
      other === key &&
      heard === state.requests.length &&
      (finished?.outcome === "denied" || finished?.outcome === "expired"),
  );
}
