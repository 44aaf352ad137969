import { changesWorld, type Effect } from "../definitions/tool.ts";
import type { FileRef } from "../files/ref.ts";
import type { Message } from "../model/model.ts";
import type { OutsideState } from "../outside/fold.ts";
import type { Identity } from "../people/identity.ts";
import type { SlackOrigin } from "../triggers/trigger.ts";
import type { Flow, Step } from "../workflows/state.ts";
import type { Changes, Marks, MediaRef } from "./changes.ts";
import type { Closing, Effort, Ending, EntryOf, RunLimit, Used, Wait } from "./entries.ts";
import type { Content, Fixed } from "./entry-parts.ts";

/** All that is known of a run. It is a pure function of the journal. */
export interface RunState {
  created: EntryOf<"run.created">;
  /** Whether a worker has written anything. */
  begun: boolean;
  parked?: Wait;
  /** Waits with nothing done between them. */
  parksInARow: number;
  ended?: EntryOf<"run.ended">;
  /** What people have done after an end. */
  continued: EntryOf<"run.continued">[];
  marked?: EntryOf<"job.marked">;
  dismissed: boolean;
  /** The writes that were done when it was last continued. They are not made again. */
  doneBefore?: Set<string>;
  reviews: Pick<Effort, "reviewMs" | "untimedReviews">;
  cancelled: boolean;
  /** It ends as cancelled once the calls that it has begun are settled. */
  unwanted?: boolean;
  /** Workers lost since the run last made progress. */
  takeovers: EntryOf<"worker.lost">[];

  /** The transcript, as the model is sent it. */
  messages: Said[];
  mediaBytes: number;
  /** Replies that were kept. Calls are numbered by them. */
  replies: number;
  /** Messages and events that the model has not been sent yet. */
  inbox: Said[];
  /** Whether one of them changes the request. */
  steered: boolean;
  /** The events among them that came after any cancel. The thread's next run would start from these. */
  unreadEvents: EntryOf<"event.received">[];
  /** All messages and events, and those of them that changed the request. */
  heard: string[];
  requests: string[];
  /** Whoever asked for the run, and whoever has changed the request since. */
  requesters: Identity[];
  /** Where in Slack the run was spoken to. */
  origins: SlackOrigin[];
  /** The Slack thread's earlier messages. */
  recalled?: string;
  /** The model request that is under way. */
  request?: EntryOf<"model.requested">;
  /** The provider's last count of tokens, and how many messages it covered. */
  counted?: { tokens: number; messages: number; preamble: string; model: string };
  /** Passing faults of the model since its last reply. */
  outage?: { since: number; faults: number; cause: string; retryAt: number; toFallback?: boolean };
  fallbackUntil: number;
  /** How the model's last reply or fault would end the run. */
  conclusion?: Ending;
  /** What became of the model's last answer, until it is asked again. */
  verdict?: EntryOf<"answer.judged">;
  /** One without `at` has yet to run. */
  checks: { name: string; problem?: string; at?: number }[];
  /** Answers that went back to the model. */
  repairs: number;
  /** Replies in a row that could not be used. */
  discarded: ("cut_off" | "empty")[];
  /** A call that cost more than was reserved, after which no reservation can be trusted. */
  overrun?: { reserved: number; usd: number };
  /** Whether the model has been warned since its last reply. */
  warned: boolean;

  /** What the last compaction put in place of the turns that it dropped. */
  summary?: string;
  /** The models that gave no summary for the compaction that is due. */
  failedSummaries: string[];
  /** Whether the model has neither replied nor overflowed since. */
  justCompacted: boolean;
  /** Requests in a row that were too long, and for each model the size of the smallest that ever was. */
  overflows: number;
  overflowedAt: Map<string, number>;

  /** What tools and hooks keep. The version rises with each change to `values`. */
  values: Map<string, NonNullable<Changes["state"]>[string]>;
  valuesVersion: number;
  files: ReadonlyMap<string, FileRef>;
  notes: string[];
  flags: Set<string>;
  marks: Marks;
  hooksRun: Set<string>;
  children: Child[];
  /** Those of them that review the model's last answer. */
  reviewers: Child[];

  outside?: OutsideState;
  flow?: Flow;
  /** A digest of the needs that its parent knows of. */
  told?: string;

  /** The calls of the latest reply, or a workflow's unfinished steps. */
  calls: Map<string, Call>;
  unfinishedCalls: number;
  /** Calls of any turn that began a write or went to a person. */
  actions: Set<Call>;
  approvals: Map<string, Approval>;
  /** Approvals that have closed, and have no entry that says so yet. */
  unannounced: Set<Approval>;
  /** The request for more budget, unless it was granted. */
  budgetAsk?: Approval;
  granted: Record<RunLimit, number>;
  fingerprints: Set<string>;
  /** Turns in a row whose every call repeated an earlier one. */
  staleTurns: number;

  used: Used;
  /** Model and tool calls under way, and when that last changed. Only such time counts as work. */
  busy: { calls: number; since: number };
}

/** A message of the transcript. Its images and PDFs are loaded only to be sent. */
export type Said = Message & { attached?: MediaRef[]; writer?: string };

export function say(state: RunState, message: Said): void {
  state.messages.push(message);
  for (const { bytes } of message.attached ?? []) state.mediaBytes += bytes;
}

export interface Child extends EntryOf<"child.started"> {
  ended?: EntryOf<"child.ended">;
  needs?: EntryOf<"child.needs">["needs"];
}

export const isReviewer = ({ created: { parent } }: RunState): boolean =>
  !!parent && parent.call === undefined;

export interface Approval extends EntryOf<"approval.requested"> {
  subject?: Call;
  /** The calls that it is about: its subject, or a table's rows. */
  members: Call[];
  /** Who has left out a row, by its digest. */
  unticked: Map<string, string>;
  votes: string[];
  editedBy?: string;
  /** What the model wrote along with the call. */
  why?: string;
  /** Those whom an escalation has added. */
  escalatedTo?: string[];
  closed?: { how: Closing; by?: string; at?: number };
}

export interface Call {
  /** "<turn>.<position>". Providers' ids are not unique within a run. */
  id: string;
  providerId: string;
  tool: string;
  arguments: string;
  phase: "ready" | "running" | "unknown" | "finished";
  /** The exact call, once it has been shown to a person or begun as a write. */
  fixed?: Fixed;

  /** The open approval. */
  approval?: Approval;
  /** Its approvers are those who are asked about an unknown outcome. */
  lastAsked?: Approval;
  /** Who has approved `fixed`. */
  votes: string[];
  approved: boolean;
  editedBy?: string;
  decisions: EntryOf<"approval.decided">[];

  /** The effect as it was at the last start, whatever a later deploy says. */
  effect?: Effect;
  firstStartedAt?: number;
  write?: NonNullable<EntryOf<"call.started">["write"]>;
  /** Since when a try may have happened without our knowing. */
  uncertainSince?: number;
  /** What a person, or a late reply, says of a write whose outcome was unknown. */
  verdict?: { happened: boolean; by: string; result?: Content };
  /** The last thing that went wrong. */
  cause?: string;
  retryAt?: number;
  /** What a person must put right before the next try can work. */
  blockedBy?: string;
  /** Delays since the call last became unknown or was cleared. */
  delays: number;
  failures: number;
  timesCleared: number;

  child?: Child;
  step?: Step;

  finished?: EntryOf<"call.finished"> & { repeated: boolean };
}

export function openApprovals({ calls, budgetAsk }: RunState): Approval[] {
  const current = new Set([...calls.values()].map((call) => call.approval)).add(budgetAsk);
  return [...current].flatMap((approval) => (approval && !approval.closed ? [approval] : []));
}

/** Whether the call may have changed the world without its outcome being known. */
export function isUncertain(call: Call): boolean {
  if (call.finished) return call.finished.outcome === "unknown";
  return call.uncertainSince !== undefined || (call.phase === "running" && changesWorld(call.effect));
}
