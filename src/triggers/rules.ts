import { z } from "zod";
import { fn, zodSchema } from "../definitions/check.ts";
import type { MaybePromise } from "../definitions/tool.ts";
import type { Attachment } from "../files/attachments.ts";
import type { Person } from "../people/identity.ts";

type Mapper<Payload, Info, Result> = (payload: Payload, info: Info) => MaybePromise<Result>;

/** How a webhook or an event turns a payload into a run. */
export interface Rules<Payload, Info, Context> {
  /** Checks the payload and gives it its type. One that does not fit is refused. */
  payload?: z.ZodType<Payload>;
  /** Whether it starts a run. */
  when?: Mapper<NoInfer<Payload>, Info, boolean>;
  /** What the model is told. Without it, the model gets the payload as sent, marked as data. */
  input?: Mapper<NoInfer<Payload>, Info, unknown>;
  /** The run's context. */
  context?: Mapper<NoInfer<Payload>, Info, Context>;
  /** Runs with one key never go side by side. */
  thread?: Mapper<NoInfer<Payload>, Info, string | number | undefined>;
  /** Whether it cancels its thread's open run, and starts none. `when` and the bot filter do not apply. */
  cancelWhen?: Mapper<NoInfer<Payload>, Info, boolean>;
  /** Who is behind it, in place of whom the sender names. */
  requester?: Mapper<NoInfer<Payload>, Info, Person | undefined>;
  /** Files for the run. The model is shown those that are images or PDFs. */
  files?: Mapper<NoInfer<Payload>, Info, readonly Attachment[]>;
  /** Whether the payload can hold text from outsiders. True by default. */
  untrusted?: boolean;
  /** Whether the payload must not get out. */
  private?: boolean;
}

/** A trigger that a workflow's step can wait for. */
export interface Awaitable<Payload> {
  /** Its name in the workflow's `waitsFor`. It then starts no run. */
  awaitedAs?: string;
  /** Never set. It gives the step its type. */
  readonly types?: { payload: Payload };
}

export function ruleOptions<Info>() {
  const mapper = <Result>() => fn<Mapper<unknown, Info, Result>>().optional();
  return {
    payload: zodSchema.optional(),
    when: mapper<boolean>(),
    input: mapper<unknown>(),
    context: mapper<never>(),
    thread: mapper<string | number | undefined>(),
    cancelWhen: mapper<boolean>(),
    requester: mapper<Person | undefined>(),
    files: mapper<Attachment[]>(),
    untrusted: z.boolean().optional(),
    private: z.boolean().optional(),
  };
}

export const CANCEL_NEEDS_THREAD = {
  path: ["cancelWhen"],
  error: "it needs `thread`, which says whose run to cancel.",
};
