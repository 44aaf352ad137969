import type { EntryOf } from "../run/entries.ts";
import type { Blobs } from "../storage/blobs.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { withTimeout } from "../util/time.ts";
import type { ItemEnd } from "./each.ts";
import { Floor } from "./floor.ts";
import { type Flow, lineOf, type StepCall } from "./state.ts";
import { StepError } from "./step-error.ts";
import { type Pending, Strand, type Strands } from "./strand.ts";
import { fromJsonText, wholeText } from "./values.ts";

const MAX_ASTRAY_MS = MINUTE;
/** An item that is away for longer, while a step around it is open, is taken to await that step. */
const MAX_IO_MS = SECOND;

/**
 * A workflow's code, brought to where its journal stands. It is given the results one at a time and in the
 * journal's order, the first time as on any replay, so even a race between steps comes out the same.
 */
export class Program implements Strands {
  readonly floor = new Floor();
  readonly root = new Strand(this);
  /** Of the unfinished steps and items, by call. */
  readonly requests = new Map<string, Pending>();
  readonly strands = new Map<string, Strand>();
  /** The strands that have asked for steps which the journal does not have. */
  readonly asking = new Set<Strand>();
  /** Waits whose payload came after the code had moved on, and moved nothing, as after a lost race. */
  readonly doubtful = new Set<string>();
  /** The deliveries that the code has plainly used. Their other waits are in no doubt. */
  readonly used = new Set<string | undefined>();
  readonly #blobs: Blobs;
  readonly #astray = new Set<Strand>();
  readonly #itemEnds = new Map<string, ItemEnd[]>();
  #onStir: (() => void) | undefined;
  #read = 0;

  private constructor(blobs: Blobs) {
    this.#blobs = blobs;
  }

  static async start(blobs: Blobs, code: (strand: Strand) => unknown): Promise<Program> {
    const program = new Program(blobs);
    await program.#resume(program.root, () => program.root.begin(code));
    return program;
  }

  stirred(strand: Strand): void {
    if (strand.asked.size > 0) this.asking.add(strand);
    else this.asking.delete(strand);
    if (strand.isAstray) this.#astray.add(strand);
    else this.#astray.delete(strand);
    this.#onStir?.();
  }

  /** Resolves to a sentence if the code does not take the steps that the journal has. */
  async catchUp(flow: Flow): Promise<string | undefined> {
    for (let entry = flow.log[this.#read]; entry; entry = flow.log[this.#read]) {
      const call = flow.steps.get(entry.call);
      if (!call) throw new Error(`The journal has no step ${entry.call}.`);
      if (!(await this.meet(call, entry))) return this.#describeMismatch(call);
      this.#read++;
    }
    return undefined;
  }

  /** Gives the code one entry. False if it is the start of a step that the code has not asked for. */
  async meet(call: StepCall, entry: Flow["log"][number]): Promise<boolean> {
    if (entry.type === "call.finished") await this.#answer(call, entry);
    else if (entry.kind === "item") await this.#beginItem(call);
    else return this.#match(entry);
    return true;
  }

  strandOf(item: string | undefined): Strand | undefined {
    return item === undefined ? this.root : this.strands.get(item);
  }

  awaitsLoan(item: string): boolean {
    return this.floor.hasLoans && this.strands.get(item)?.isAstray === true;
  }

  #match({ call, within, digest }: EntryOf<"step.started">): boolean {
    for (const request of this.strandOf(within)?.asked ?? []) {
      if (request.digest !== digest) continue;
      request.strand.asked.delete(request);
      this.stirred(request.strand);
      this.requests.set(call, request);
      if (request.items) this.#itemEnds.set(call, []);
      return true;
    }
    return false;
  }

  #describeMismatch({ step: { name, kind, within } }: StepCall): string {
    const strand = this.strandOf(within?.id);
    const asked = [...(strand?.asked ?? [])];
    const instead = asked.some((each) => each.name === name && each.kind === kind)
      ? "takes it with other arguments"
      : asked[0]
        ? `takes step.${asked[0].kind} "${asked[0].name}" there`
        : "does not get there";
    return `The run took step.${kind} "${name}"${within ? ` for the item "${within.step.name}"` : ""}, and the code now ${instead}.`;
  }

  async #beginItem({ id, step }: StepCall): Promise<void> {
    const fan = step.within?.id ?? "";
    if (step.taken) return;
    const strand = new Strand(this, id, this.requests.get(fan)?.strand);
    this.strands.set(id, strand);
    await this.#resume(strand, () =>
      strand.begin(() => this.requests.get(fan)?.items?.begin(step.position, strand)),
    );
  }

  async #answer(call: StepCall, { outcome, result }: EntryOf<"call.finished">): Promise<void> {
    const { id, step } = call;
    const value =
      outcome === "done" ? await this.#valueOf(call, await wholeText(this.#blobs, result)) : undefined;
    if (step.kind === "item") {
      const ends = this.#itemEnds.get(step.within?.id ?? "") ?? [];
      ends[step.position] = { outcome, value, reason: result.text };
      this.#forget(id);
      return;
    }
    const request = this.requests.get(id);
    // Code that caught this and asked again would be dropped again, without end.
    const isDropped = outcome === "skipped" && lineOf(call).some((each) => this.#isUnwanted(each));
    this.requests.delete(id);
    this.#itemEnds.delete(id);
    if (!request || isDropped) return;
    const { strand } = request;
    if (strand.outcome) {
      if (step.heard) this.doubtful.add(id);
      return;
    }
    // Code that went on after an unknown write could make it again, and after a limit could loop for ever.
    if (outcome === "unknown" || outcome === "over_budget") {
      strand.halted = true;
      return;
    }
    const isLate = strand.moment > request.askedAt;
    const { noted } = this.floor;
    strand.moves++;
    const stillOpen = --strand.unanswered;
    await this.#resume(strand, () => {
      if (value instanceof StepError) request.reject(value);
      else if (outcome === "done" || outcome === "proposed") request.resolve(value);
      else request.reject(new StepError(step.name, outcome, result.text));
    });
    if (!step.heard) return;
    const hasMoved = strand.outcome || strand.unanswered !== stillOpen || this.floor.noted !== noted;
    if (isLate && !hasMoved) this.doubtful.add(id);
    else this.used.add(step.heard.delivery?.id);
  }

  #isUnwanted({ id }: StepCall): boolean {
    const strand = this.requests.get(id)?.strand;
    return Boolean(strand?.outcome || strand?.halted);
  }

  #valueOf({ id, step, decisions, write }: StepCall, text: string): unknown {
    if (step.kind === "each") return this.#itemEnds.get(id);
    const answered = decisions.find(({ decision }) => decision === "answer");
    if (answered) return { answer: answered.answer, by: answered.by };
    try {
      return fromJsonText(text);
    } catch {
      // A write did happen, also where only a person's word says so.
      return write
        ? undefined
        : new StepError(
            step.name,
            "failed",
            `Its result was not kept. ${text.slice(text.lastIndexOf("\n") + 1).slice(-200)}`,
          );
    }
  }

  /** Newer code may have more steps for an item that is over. They are not taken. */
  #forget(item: string): void {
    const strand = this.strands.get(item);
    this.strands.delete(item);
    strand?.asked.clear();
    strand?.end({ value: undefined });
  }

  /** Lets a strand's code run until it waits for steps again, or has ended. */
  async #resume(strand: Strand, nudge: () => unknown): Promise<void> {
    this.floor.give(strand);
    void nudge();
    this.stirred(strand);
    await allMicrotasks();
    if (this.#strays.size > 0) await this.#awaitStrays();
    this.floor.give(undefined);
  }

  /** While a step is lent, an item with none of its own is taken to wait for that. */
  get #strays(): ReadonlySet<Strand> {
    return this.floor.hasLoans ? new Set(this.root.isAstray ? [this.root] : []) : this.#astray;
  }

  async #awaitStrays(): Promise<void> {
    const back = Promise.withResolvers<void>();
    this.#onStir = () => {
      if (this.#strays.size === 0) back.resolve();
    };
    const areBack = (ms: number): Promise<boolean> =>
      withTimeout(ms, () => back.promise).then(
        () => true,
        () => false,
      );
    if (
      !(await areBack(MAX_IO_MS)) &&
      !this.#lendOuterSteps() &&
      !(await areBack(MAX_ASTRAY_MS - MAX_IO_MS))
    ) {
      const error = new Error(
        "The code waited a minute for something that is not a step. Put I/O in step.run, and take a step that items share before step.each.",
      );
      for (const strand of [...this.#strays]) strand.end({ error });
    }
    await allMicrotasks();
  }

  /** Nothing shows what a promise of an async function rests on, so it is taken to be an open step around the item. */
  #lendOuterSteps(): boolean {
    const strays = [...this.#strays];
    const outer = [...this.requests.values(), ...[...this.asking].flatMap(({ asked }) => [...asked])].filter(
      ({ items, strand }) => !items && strays.some((stray) => stray.isWithin(strand)),
    );
    for (const { promise, strand } of outer) this.floor.lend(promise, strand);
    return outer.length > 0;
  }
}

/** A timer would cost a millisecond for each step of a replay. */
const allMicrotasks = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
