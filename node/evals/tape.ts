import type { Call } from "../../src/run/state.ts";
import type { EvalCase, RecordedCall } from "./case.ts";
import { argumentsOf, itemOf } from "./journal.ts";
import { isProse, isSame, loosen, misfit } from "./match.ts";

/** One try's use of a recording, and all that the recording could not tell it. */
export class Tape {
  readonly recorded: EvalCase;
  readonly liveReads: boolean;
  /** Taken from the recording and not run, and neither run nor taken. */
  readonly replayed = new Set<string>();
  readonly notScored = new Set<string>();
  readonly unrecordedReads: string[] = [];
  /** Where the replay was not true to life. A failure may then be the recording's fault. */
  readonly gaps = new Set<string>();
  /** Why not even a pass would count. */
  readonly doubts = new Set<string>();
  /** The operation ids of the calls that got a recorded result. */
  readonly played = new Set<string>();
  readonly codingRuns = new Map<string, EvalCase["codingAgents"][number]>();
  readonly #byTool: Map<string, RecordedCall[]>;
  readonly #writesBefore = new Map<RecordedCall, number>();
  readonly #used = new Set<object>();
  #writes = 0;

  constructor(recorded: EvalCase, liveReads: boolean) {
    this.recorded = recorded;
    this.liveReads = liveReads;
    this.#byTool = Map.groupBy(recorded.calls, ({ agent = recorded.agent, tool }) => `${agent} ${tool}`);
    let writes = 0;
    for (const call of recorded.calls) {
      this.#writesBefore.set(call, writes);
      if (call.kind === "write" && call.outcome === "done") writes++;
    }
  }

  callsTo(agent: string, call: Call): RecordedCall[] {
    return this.#byTool.get(`${agent} ${call.tool}`) ?? [];
  }

  /** The recorded calls with these arguments, those of the same item if there are any. */
  sameAs(agent: string, call: Call): RecordedCall[] {
    const given = argumentsOf(call);
    const isEdit = (each: RecordedCall): boolean =>
      each.decision?.edit !== undefined && !misfit(given, each.decision.edit);
    const same = this.callsTo(agent, call).filter((each) => isSame(each.input ?? {}, given) || isEdit(each));
    const own = same.filter(({ item }) => item === itemOf(call));
    return own.length > 0 || call.step?.kind === "run" || call.step?.kind === "wait" ? own : same;
  }

  /** Failing those, the ones that differ only in wording. */
  like(agent: string, call: Call): RecordedCall[] {
    const same = this.sameAs(agent, call);
    if (same.length > 0) return same;
    const given = argumentsOf(call);
    return this.callsTo(agent, call).filter(({ input }) => !misfit(loosen(input, isProse), given));
  }

  peek<Each extends object>(from: readonly Each[]): Each | undefined {
    return from.find((each) => !this.#used.has(each));
  }

  /** Each in turn, once. */
  take<Each extends object>(from: readonly Each[]): Each | undefined {
    const next = this.peek(from);
    if (next) this.#used.add(next);
    return next;
  }

  /** A read gives what it gave after as many writes as the replay has made, so it never shows one too early. */
  takeRead(from: RecordedCall[]): RecordedCall | undefined {
    const before = (call: RecordedCall): number => this.#writesBefore.get(call) ?? 0;
    const latest = from.findLast((call) => before(call) <= this.#writes) ?? from[0];
    const current = from.filter((call) => latest && before(call) === before(latest));
    return this.take(current) ?? current.at(-1);
  }

  countWrite(): void {
    this.#writes++;
  }
}
