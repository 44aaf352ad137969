import type { Tool } from "../definitions/tool.ts";
import type { EntryOf } from "../run/entries.ts";
import type { Floor } from "./floor.ts";

/** A step that the code has asked for. */
export interface Request
  extends Pick<EntryOf<"step.started">, "kind" | "name" | "digest" | "arguments" | "mailbox" | "fan"> {
  until?(now: number): number;
  /** What a function or a question is called as. */
  tool?: Tool<unknown>;
  task?: { agent?: string; instructions?: string; json: string; context: unknown };
  items?: { keys: string[]; rememberMs?: number; begin(index: number, strand: Strand): unknown };
}

export type Pending = Request &
  PromiseWithResolvers<unknown> & {
    strand: Strand;
    /** The strand's `moment` when it asked. */
    askedAt: number;
  };

/** What the strands of one program share. */
export interface Strands {
  floor: Floor;
  /** Called whenever one has asked for a step or ended. */
  stirred(strand: Strand): void;
}

const FROM_ELSEWHERE =
  "was asked for out of turn. Call steps only from the workflow's own code: not inside step.run, in an item only on the item's own `step`, and not after awaiting something else while another step is open.";

/** The code of a workflow, or of one of its items, as it runs. */
export class Strand {
  /** Its item's call. */
  readonly id: string | undefined;
  /** The steps that the journal does not have yet. */
  readonly asked = new Set<Pending>();
  /** The names of its function steps. */
  readonly names = new Set<string>();
  unanswered = 0;
  /** How often it has been given a result, or has asked for steps. Those that it asks for in one go count once. */
  moves = 0;
  /** Whether a step of its own has an unknown outcome, or was over a limit. */
  halted = false;
  outcome?: { value: unknown } | { error: unknown };
  readonly #all: Strands;
  readonly #outer: Strand | undefined;
  #isAsking = false;

  constructor(all: Strands, id?: string, outer?: Strand) {
    this.#all = all;
    this.id = id;
    this.#outer = outer;
  }

  /** Whether it waits for something that is not a step of its own. */
  get isAstray(): boolean {
    return !this.outcome && this.unanswered === 0;
  }

  /** Rises whenever it may have moved on, by its own moves or those of the strands around it. */
  get moment(): number {
    return this.moves + (this.#outer?.moment ?? 0);
  }

  isWithin(other: Strand): boolean {
    return this.#outer !== undefined && (this.#outer === other || this.#outer.isWithin(other));
  }

  async begin(code: (strand: Strand) => unknown): Promise<void> {
    try {
      this.end({ value: await code(this) });
    } catch (error) {
      this.end({ error });
    }
  }

  end(outcome: NonNullable<Strand["outcome"]>): void {
    this.outcome ??= outcome;
    this.#all.stirred(this);
  }

  /** What its code gets for a step. */
  watch(step: Promise<unknown>): Promise<unknown> {
    return this.#all.floor.watch(this, step);
  }

  ask(request: Request): Promise<unknown> {
    const answer = Promise.withResolvers<unknown>();
    if (this.outcome) return answer.promise;
    // Such a step would not be asked for again, or not at the same point, when the run resumes.
    if (!this.#all.floor.isHeldBy(this) && this.unanswered > 0)
      throw new Error(`The step "${request.name}" ${FROM_ELSEWHERE}`);
    // A race can be lost with no further result, to a step that was over already.
    if (!this.#isAsking) this.moves++;
    this.#isAsking = true;
    queueMicrotask(() => {
      this.#isAsking = false;
    });
    this.asked.add({ ...request, ...answer, strand: this, askedAt: this.moment });
    this.unanswered++;
    this.#all.stirred(this);
    return answer.promise;
  }
}
