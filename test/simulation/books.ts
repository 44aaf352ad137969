import type { ApprovalView, Entry } from "../../src/index.ts";
import type { EntryOf } from "../../src/run/entries.ts";
import type { Input } from "./app.ts";
import type { CallPlan } from "./schedule.ts";

/** What the outside world saw, written down by those who saw it. Times are true unless they say otherwise. */
export class Books {
  /** The model's, or the workflow's: every call that it proposed, by `ref`. */
  readonly calls = new Map<string, ProposedCall>();
  /** The provider's: what it billed, and how many requests each run sent. */
  readonly bills: Bill[] = [];
  readonly modelRequests = new Map<string, number>();
  /** The senders': for each event, the run ids that its deliveries were answered with. */
  readonly receipts = new Map<number, Set<string>>();
  /** The store's: every entry that was appended to each run's journal. */
  readonly journals = new Map<string, Stored[]>();
  /** The people's: "<approval id> <person>" for each notice that arrived. */
  readonly notices = new Set<string>();
  /** The people's: the approvals by which they gave more of a limit, by "<run id> <limit>". */
  readonly grants = new Map<string, Set<string>>();
  /** The checks': each verdict on a run, in order. */
  readonly verdicts: { runId: string; by: "code" | "reviewer"; passed: boolean }[] = [];

  propose(runId: string, input: Input, given: CallPlan, key?: string): void {
    this.calls.set(input.ref, {
      runId,
      input,
      plan: structuredClone(given),
      key,
      requests: [],
      decisions: [],
    });
  }

  createdOf(runId: string): EntryOf<"run.created"> {
    return this.journals.get(runId)?.[0]?.entry as EntryOf<"run.created">;
  }

  parentOf(runId: string): string | undefined {
    return this.createdOf(runId).parent?.runId;
  }

  /** The run and all that descend from it. */
  familyOf(runId: string): string[] {
    const children = [...this.journals.keys()].filter((each) => this.parentOf(each) === runId);
    return [runId, ...children.flatMap((each) => this.familyOf(each))];
  }

  callsOf(runIds: string[]): ProposedCall[] {
    return [...this.calls.values()].filter(({ runId }) => runIds.includes(runId));
  }

  callFor({ ref }: Input): ProposedCall {
    const call = this.calls.get(ref);
    if (!call) throw new Error(`The model never proposed ${ref}.`);
    return call;
  }
}

export interface ProposedCall {
  runId: string;
  input: Input;
  /** Its lists are used up as the history goes on. */
  plan: CallPlan;
  /** Shared by calls that are the same piece of work, such as an item's in two runs. */
  key?: string;
  requests: ToolRequest[];
  decisions: Decision[];
}

export interface ToolRequest {
  input: Input;
  operationId: string;
  /** When the tool's `run` was called, and when its request left the host. Only a pause parts the two. */
  calledAt: number;
  sentAt: number;
  stepBeganAt: number;
  /** Known in advance. Absent for a read, and for a request that dies on the way. */
  landsAt?: number;
  /** Once it has landed: whether it changed anything, or the service knew its idempotency key. */
  effect?: "applied" | "deduplicated";
}

export const landings = (call: ProposedCall): ToolRequest[] =>
  call.requests.filter(({ effect }) => effect === "applied");

export interface Decision {
  by: string;
  decision: "approve" | "deny" | "happened" | "not_happened";
  /** What the person looked at, and the digest that they sent. */
  seen: ApprovalView;
  digest: string;
  editedTo?: Input;
  at: number;
  /** "unanswered" may have been stored. */
  reply: "accepted" | "refused" | "unanswered";
}

export interface Bill {
  runId: string;
  nanos: number;
  /** A summary is none. */
  isTurn: boolean;
  /** By the host's clock, the reservation was made between these. */
  between: [number, number];
}

export interface Stored {
  entry: Entry;
  storedAt: number;
}

export const eventIn = (text: string): number => Number(/event-(\d+)/.exec(text)?.[1]);

export function eventOf([first]: Stored[]): number {
  return eventIn(first?.entry.type === "run.created" ? first.entry.input.text : "");
}
