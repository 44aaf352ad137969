import type { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import type { Agent } from "../definitions/job.ts";
import type { AnyContext, CallInfo, MaybePromise, Tool } from "../definitions/tool.ts";
import type { EventTrigger } from "../triggers/events/event.ts";
import type { Trigger } from "../triggers/trigger.ts";
import type { Webhook } from "../triggers/webhook.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "./values.ts";

/** The webhooks and events that a workflow can wait for, each under a name. */
export type Awaitables = Record<string, Webhook<unknown> | EventTrigger<unknown>>;

export interface EachOptions<Item> {
  /** Names an item. One that a run has done, or has written for, is skipped by every other run. */
  key?: (item: Item) => string | number;
  /** How long keys are remembered. A year by default. With `false`, they only name the items. */
  remember?: Duration | false;
  /** How many items work at once. Those that wait do not count. 8 by default. */
  concurrency?: number;
  /** Whether the items' calls go to their approvers as one table. True by default. */
  together?: boolean;
}

export type ItemResult<Item, Value> = { item: Item; key: string } & (
  | { status: "done"; value: Value }
  | { status: "skipped" | "declined" | "failed" | "unknown"; reason: string }
);

/** A workflow's code runs again from its start whenever the run resumes. A step that is over gives its stored result. */
export interface Steps<Context = AnyContext, Waits extends Awaitables = Record<never, never>> {
  runId: string;
  context: Context;
  trigger: Trigger;
  /** Use it in place of the clock, which reads otherwise each time. */
  startedAt: Date;

  /** Calls a function. It is tried again after a throw or a crash, so make writes with `tool`. */
  run<Result>(
    name: string,
    work: (run: Omit<CallInfo<Context>, "delegate">) => MaybePromise<Result>,
    options?: { timeout?: Duration; untrusted?: boolean; private?: boolean },
  ): Promise<Json<Result>>;
  /** Calls one of the workflow's `tools`, through the same gate as an agent's call. */
  tool<Input, Result>(tool: Tool<Context, Input, Result>, input: NoInfer<Input>): Promise<Json<Result>>;
  /** Asks the workflow's model once, with no tools. */
  model<Output = string>(
    name: string,
    prompt: { instructions: string; input: unknown; output?: z.ZodType<Output> },
  ): Promise<Output>;
  /** Runs one of the app's agents or workflows as a child, on this run's files and money. */
  agent<Output>(
    name: string,
    agent: Agent<Output>,
    input: unknown,
    options?: { context?: AnyContext },
  ): Promise<Json<Output>>;
  /** Does `body` for each item. It never throws for an item: the results say what became of each. */
  each<Item, Value>(
    name: string,
    items: readonly Item[],
    options: EachOptions<Item>,
    body: (item: Item, step: Steps<Context, Waits>) => MaybePromise<Value>,
  ): Promise<ItemResult<Item, Json<Value>>[]>;
  ask(
    name: string,
    question: { question: string; choices?: readonly string[]; who?: Exclude<ApprovalRule, boolean> },
  ): Promise<{ answer: string; choice?: string; by: string }>;
  sleep(name: string, until: Duration | Date): Promise<void>;
  /** Resolves to the payload, also of one that came early, or to `undefined` at the timeout of 30 days by default. */
  waitFor<Name extends keyof Waits & string>(
    name: Name,
    options?: { thread?: string | number; timeout?: Duration },
  ): Promise<NonNullable<Waits[Name]["types"]>["payload"] | undefined>;
}
