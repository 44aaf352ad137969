import { type Details, type Span, spanId } from "./span.ts";

export interface Watcher {
  /** The span changes in place until it is closed, and never after. */
  opened?(span: Span): void;
  /** `position` is that of the entry that closed it. */
  closed?(span: Span, position: number): void;
}

type Opening = Details & Pick<Span, "kind" | "name"> & Partial<Pick<Span, "id" | "start">>;

export const RUN = "run";

/** The spans that are open at one point of a journal, each under a key that later entries can find. */
export class Sheet {
  runId = "";
  /** Of the entry that is being read. */
  position = -1;
  at = 0;
  /** How many replies have joined the transcript, which is how calls are numbered. */
  replies = 0;
  /** The calls that were asked for and have not begun. */
  readonly proposed = new Map<string, { id: string; name: string; arguments: string }>();
  readonly #open = new Map<string, Span>();
  readonly #watcher: Watcher;

  constructor(watcher: Watcher) {
    this.#watcher = watcher;
  }

  get(key: string): Span | undefined {
    return this.#open.get(key);
  }

  /** Under `parent` if that is open, or else under the run. */
  open(key: string, opening: Opening, parent = RUN): Span {
    this.close(key, "unknown");
    const span: Span = {
      id: spanId(this.runId, this.position, opening.kind),
      parentId: (this.get(parent) ?? this.get(RUN))?.id,
      position: this.position,
      start: this.at,
      status: "open",
      attributes: {},
      content: {},
      ...opening,
    };
    this.#open.set(key, span);
    this.#watcher.opened?.(span);
    return span;
  }

  close(key: string, status: Span["status"], { attributes, content }: Details = {}): void {
    const span = this.get(key);
    if (!span) return;
    this.#open.delete(key);
    // Entries come from several machines, whose clocks can disagree.
    span.end = Math.max(span.start, this.at);
    span.status = status;
    Object.assign(span.attributes, attributes);
    Object.assign(span.content, content);
    this.#watcher.closed?.(span, this.position);
  }

  /** For what one entry tells whole. */
  mark(status: Span["status"], opening: Opening, parent?: string): void {
    this.open("mark", opening, parent);
    this.close("mark", status);
  }

  /** Closes what was left open, the latest first. */
  abandon(isLeft: (span: Span) => boolean): void {
    for (const [key, span] of [...this.#open].reverse()) {
      const mayHaveActed = span.kind === "try" || span.kind === "child" || span.kind === "event";
      if (isLeft(span))
        this.close(key, mayHaveActed ? "unknown" : "skipped", { attributes: { outcome: "abandoned" } });
    }
  }
}
