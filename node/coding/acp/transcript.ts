import type { ContentChunk, SessionUpdate, ToolCallUpdate, UsageUpdate } from "@agentclientprotocol/sdk";
import { LRUCache } from "lru-cache";
import { redactJson } from "../../../src/boundaries/redact.ts";
import type { OutsideEvent } from "../../../src/outside/entries.ts";
import type { Redact } from "../../../src/util/cut.ts";
import { shorten } from "../../../src/util/text.ts";
import { textIn } from "./permission.ts";

const MAX_CHARS = { answer: 100_000, text: 8000, tool: 2000, title: 300 };
/** Held beyond what is kept, so that a secret is whole when it is looked for. */
const MARGIN_CHARS = 20_000;
const MAX_PLAN_STEPS = 50;
const REMEMBERED_CALLS = 200;
/** For one run. */
const MAX_EVENTS = 1000;

export const isOver = (status: unknown): status is "completed" | "failed" =>
  status === "completed" || status === "failed";

export interface FinishedCall {
  id: string;
  failed: boolean;
  output: string;
}

/** Turns an agent's stream of updates into few, short events with no secret in them. */
export class Transcript {
  /** Its last message. */
  answer = "";
  readonly #redact: Redact;
  readonly #asKept: Redact;
  readonly #calls = new LRUCache<string, ToolCallUpdate>({ max: REMEMBERED_CALLS });
  #count: number;
  #events: OutsideEvent[] = [];
  #finished: FinishedCall[] = [];
  #usage: UsageUpdate | undefined;
  #open: { kind: "message" | "thought"; id?: string | null; text: string } | undefined;

  constructor(redact: Redact, asKept: Redact, eventsSoFar: number) {
    this.#redact = redact;
    this.#asKept = asKept;
    this.#count = eventsSoFar;
  }

  add(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#addChunk("message", update);
        return;
      case "agent_thought_chunk":
        this.#addChunk("thought", update);
        return;
      case "tool_call":
        this.#calls.delete(update.toolCallId);
        this.#updateCall(update);
        return;
      case "tool_call_update":
        this.#updateCall(update);
        return;
      case "plan": {
        const steps = update.entries
          .slice(0, MAX_PLAN_STEPS)
          .map(({ content, status }) => ({ text: this.#safe(content, MAX_CHARS.title), status }));
        this.endText();
        this.#push({ kind: "plan", steps });
        return;
      }
      case "usage_update": {
        const isPlausible = update.cost && update.cost.amount >= 0 && update.cost.amount < 1e6;
        this.#usage = { ...update, cost: isPlausible ? update.cost : this.#usage?.cost };
        return;
      }
    }
  }

  /** The whole call that a request is about. An id whose call is over names a new one. */
  requested(update: ToolCallUpdate): ToolCallUpdate {
    if (isOver(this.#calls.get(update.toolCallId)?.status)) this.#calls.delete(update.toolCallId);
    this.endText();
    return this.#updateCall(update);
  }

  /** An update has only the fields that changed. */
  #updateCall(update: ToolCallUpdate): ToolCallUpdate {
    const before = this.#calls.get(update.toolCallId);
    const changed = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call: ToolCallUpdate = { ...before, ...Object.fromEntries(changed), toolCallId: update.toolCallId };
    this.#calls.set(call.toolCallId, call);

    const { toolCallId, status, content, rawInput, rawOutput } = call;
    const isNewlyOver = isOver(status) && status !== before?.status;
    if (before && !isNewlyOver) return call;
    this.endText();
    const event = {
      kind: "tool",
      id: this.#safe(toolCallId, MAX_CHARS.title),
      title: this.#safe(call.title ?? "", MAX_CHARS.title),
      input: this.#safeJson(rawInput),
    } as const;
    if (!isNewlyOver) {
      this.#push({ ...event, status: "started" });
      return call;
    }
    const output =
      this.#safe(content?.map(textIn).join("\n") ?? "", MAX_CHARS.tool) || this.#safeJson(rawOutput);
    this.#push({ ...event, status, output });
    this.#finished.push({ id: toolCallId, failed: status === "failed", output: output ?? "" });
    return call;
  }

  isInProgress(toolCallId: string): boolean {
    return this.#calls.get(toolCallId)?.status === "in_progress";
  }

  notice(text: string): void {
    this.#push({ kind: "notice", text: this.#safe(text, MAX_CHARS.text) });
  }

  /** A text is recorded only once it is whole, since a secret can be split between two chunks. */
  endText(): void {
    if (!this.#open) return;
    const { kind, text } = this.#open;
    this.#open = undefined;
    if (!text.trim()) return;
    if (kind === "message") this.answer = this.#safe(text, MAX_CHARS.answer);
    this.#push({ kind, text: this.#safe(text, MAX_CHARS.text) });
  }

  /** What has happened since the last time. A cost is never left out. */
  take(): { events: OutsideEvent[]; finished: FinishedCall[] } {
    const events = this.#events.splice(0);
    if (this.#usage) {
      const { used, cost } = this.#usage;
      const reported = cost && { amount: cost.amount, currency: this.#safe(cost.currency, 20) };
      if (reported || this.#count < MAX_EVENTS)
        events.push({ kind: "usage", contextTokens: used, cost: reported ?? undefined });
      this.#usage = undefined;
    }
    return { events, finished: this.#finished.splice(0) };
  }

  #addChunk(kind: "message" | "thought", { content, messageId: id }: ContentChunk): void {
    const text = content.type === "text" ? content.text : `[${content.type}]`;
    if (!text) return;
    if (this.#open?.kind !== kind || (id && this.#open.id && id !== this.#open.id)) this.endText();
    this.#open ??= { kind, id, text: "" };
    this.#open.text += text.slice(0, MAX_CHARS.answer + MARGIN_CHARS - this.#open.text.length);
  }

  #push(event: OutsideEvent): void {
    this.#count++;
    if (this.#count <= MAX_EVENTS) this.#events.push(event);
    else if (this.#count === MAX_EVENTS + 1)
      this.#events.push({ kind: "notice", text: `Events after the first ${MAX_EVENTS} are left out.` });
  }

  #safe(text: string, maxChars: number): string {
    return shorten(this.#redact(text), maxChars, this.#asKept).toWellFormed();
  }

  #safeJson(value: unknown): string | undefined {
    if (value === undefined) return undefined;
    return shorten(JSON.stringify(redactJson(value, this.#redact)), MAX_CHARS.tool, this.#asKept);
  }
}
