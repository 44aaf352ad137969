import { isAbandoned, type Round } from "./round.ts";
import type { Flow, StepCall } from "./state.ts";

/** An item, and then all of its unfinished steps. */
type Idle = StepCall[];

/**
 * The steps that a round must look at. An item that only waits, or stands in line for a place, is set aside, so that
 * a round costs the same however many of those there are. Whatever could end a wait brings them all back.
 */
export class Agenda {
  /** Whether the last `stepsFor` left none out. */
  isWhole = true;
  /** No wait that is set aside ends before this. */
  until = Number.POSITIVE_INFINITY;
  #steps: StepCall[] = [];
  /** For each fan-out, with the next to go last. */
  readonly #lines = new Map<StepCall, Idle[]>();
  #hasSetAside = false;
  #seen: { flow: Flow; logged: number; news: number } | undefined;

  /** In the order in which they began. */
  stepsFor(round: Round): StepCall[] {
    const { flow, turn } = round;
    const seen = this.#seen;
    this.#seen = { flow, logged: flow.log.length, news: flow.news };
    this.isWhole =
      !this.#hasSetAside ||
      seen?.flow !== flow ||
      seen.news !== flow.news ||
      turn.rt.now() >= this.until ||
      this.#steps.some((call) => call.step.fan && !call.finished && isAbandoned(round, call));
    if (this.isWhole) {
      this.recall();
      this.#steps = [...turn.state.calls.values()] as StepCall[];
      return this.#steps;
    }
    const begun = flow.log
      .slice(seen?.logged)
      .flatMap(({ type, call }) => (type === "step.started" && flow.steps.get(call)) || []);
    const next = [...this.#lines].flatMap(([{ step }, line]) => line.splice(-(step.fan?.concurrency ?? 1)));
    this.#steps = [...this.#steps, ...begun, ...next.flat()]
      .filter(({ finished }) => !finished)
      .sort((a, b) => Number(a.id) - Number(b.id));
    return this.#steps;
  }

  /** Has the next round look at every step. */
  recall(): void {
    this.#hasSetAside = false;
    this.#lines.clear();
    this.until = Number.POSITIVE_INFINITY;
  }

  /** Sets aside the items that the round could do nothing for. */
  setAside({ idle, borrowing, slots, stuck, wait }: Round): void {
    const aside = new Set(borrowing);
    const byItem = Map.groupBy(idle.keys(), ({ step }) => step.within);
    for (const [item, calls] of [...byItem].reverse()) {
      const fan = item?.step.within;
      if (!fan || calls.length < item.step.open || stuck.has(item) || calls.some((call) => slots.has(call)))
        continue;
      for (const call of [item, ...calls]) aside.add(call);
      if (calls.every((call) => idle.get(call) === "waiting")) continue;
      const line = this.#lines.get(fan) ?? [];
      line.push([item, ...calls]);
      this.#lines.set(fan, line);
    }
    for (const [fan, line] of this.#lines) if (line.length === 0) this.#lines.delete(fan);
    if (aside.size === 0) return;
    this.#hasSetAside = true;
    this.until = Math.min(this.until, wait?.until ?? this.until);
    this.#steps = this.#steps.filter((call) => !aside.has(call));
  }
}
