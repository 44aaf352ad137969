import type { Tool } from "../definitions/tool.ts";
import type { EntryOf } from "../run/entries.ts";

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
  Omit<PromiseWithResolvers<unknown>, "promise"> & {
    strand: Strand;
    /** The strand's `answers` when it asked. */
    askedAfter: number;
  };

/** What the strands of one program share. */
export interface Strands {
  /** The one that was last given a result, for as long as that keeps code running. */
  current?: Strand;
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
  /** How many results it has been given. */
  answers = 0;
  /** Whether a step of its own has an unknown outcome, or was over a limit. */
  halted = false;
  outcome?: { value: unknown } | { error: unknown };
  readonly #all: Strands;

  constructor(all: Strands, id?: string) {
    this.#all = all;
    this.id = id;
  }

  /** Whether it waits for something that is not a step. */
  get isAstray(): boolean {
    return !this.outcome && this.unanswered === 0;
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

  ask(request: Request): Promise<unknown> {
    const { promise, ...answer } = Promise.withResolvers<unknown>();
    if (this.outcome) return promise;
    // Such a step would not be asked for again, or not at the same point, when the run resumes.
    if (this.#all.current !== this && this.unanswered > 0)
      throw new Error(`The step "${request.name}" ${FROM_ELSEWHERE}`);
    this.asked.add({ ...request, ...answer, strand: this, askedAfter: this.answers });
    this.unanswered++;
    this.#all.stirred(this);
    return promise;
  }
}
