import { lineOf, type StepCall } from "./state.ts";

/** Which items of each fan-out are at work. */
export class Slots {
  readonly #taken = new Map<string, Set<string>>();

  /** Whether the item that the step is in has one. A step outside any item needs none. */
  has({ step: { within } }: StepCall): boolean {
    return !within || (this.#taken.get(within.step.within?.id ?? "")?.has(within.id) ?? false);
  }

  used(fan: StepCall): number {
    return this.#taken.get(fan.id)?.size ?? 0;
  }

  /** Takes one for each item that the step is in, if each has one or can get one. */
  take(call: StepCall): boolean {
    for (let item: StepCall | undefined = call; item?.step.within; item = item.step.within) {
      const fan = item.step.within;
      if (!fan.step.fan) continue;
      if (this.used(fan) >= fan.step.fan.concurrency && !this.#taken.get(fan.id)?.has(item.id)) return false;
    }
    this.hold(call);
    return true;
  }

  /** For a step that is at work already. */
  hold(call: StepCall): void {
    for (const { id, step } of lineOf(call)) {
      if (step.kind !== "item" || !step.within) continue;
      this.#taken.set(step.within.id, (this.#taken.get(step.within.id) ?? new Set<string>()).add(id));
    }
  }
}
