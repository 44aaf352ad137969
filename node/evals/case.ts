import { z } from "zod";
import { options } from "../../src/definitions/check.ts";
import { identity, OPERATOR } from "../../src/people/identity.ts";
import { changes, marks } from "../../src/run/changes.ts";
import { slackOrigin, trigger } from "../../src/triggers/trigger.ts";

export const CASE_VERSION = 1;

const time = z
  .string()
  .transform((text) => text.replace(" ", "T"))
  .pipe(z.iso.datetime({ offset: true, error: 'give a time such as "2027-03-14T06:00:00Z".' }))
  .transform((text) => new Date(text).toISOString());
const status = z.enum(["succeeded", "failed", "stopped", "cancelled"]);
const file = z.union(
  [options({ text: z.string() }), options({ base64: z.base64() }), z.null()],
  "give { text } or { base64 }.",
);

/** What a call, a hook or an event changed about its run, with the files' contents. */
const effects = options({
  ...changes.pick({ state: true, notes: true, flags: true }).shape,
  marks: marks.optional(),
  files: z.record(z.string(), file).optional(),
  /** The files that the model was shown. */
  shown: z.array(z.string()).optional(),
});
export type Effects = z.infer<typeof effects>;

/** `whole` is the large text of which the model was told only the start. */
const told = { input: z.string(), whole: z.string().optional(), effects: effects.optional() };
export type Told = z.infer<z.ZodObject<typeof told>>;

const decision = options({
  is: z.enum(["approve", "deny", "answer", "expire"]),
  by: z.string().optional(),
  note: z.string().optional(),
  answer: z.string().optional(),
  edit: z.unknown().optional(),
});
export type Decision = z.infer<typeof decision>;

const recordedCall = options({
  tool: z.string(),
  /** A "step" is a workflow's `step.run`. A tool that "delegates" started a child run. */
  kind: z.enum(["read", "write", "local", "delegates", "question", "step", "wait"]),
  /** Another agent's, or within these items of a fan-out. */
  agent: z.string().optional(),
  item: z.string().optional(),
  input: z.unknown().optional(),
  decision: decision.optional(),
  outcome: z.string().default("done"),
  result: z.string().default(""),
  /** Only the start of the result could be had. */
  partial: z.boolean().optional(),
  effects: effects.optional(),
  at: time.optional(),
});
export type RecordedCall = z.infer<typeof recordedCall>;

const arrival = options({
  kind: z.enum(["message", "event", "cancel"]),
  /** It came while the model wrote this turn's reply, while that turn's calls waited, or after them. */
  turn: z.int().min(0),
  when: z.enum(["replying", "waiting", "after"]).default("after"),
  ...told,
  input: told.input.default(""),
  trigger: trigger.optional(),
  from: identity.optional(),
});
export type RecordedArrival = z.infer<typeof arrival>;

const action = options({ tool: z.string(), input: z.unknown().optional() });
export type Action = z.infer<typeof action>;

const verdict = options({
  agent: z.string(),
  answer: z.unknown(),
  writes: z.array(action),
  checks: z.array(options({ name: z.string(), problem: z.string().optional() })),
});
export type RecordedVerdict = z.infer<typeof verdict>;

const expectations = options({
  /** The recorded run did not meet these itself, so to miss them is no regression. */
  knownFailure: z.boolean().optional(),
  status: status.optional(),
  output: z.unknown().optional(),
  writes: z
    .array(options({ ...action.shape, approved: z.boolean().optional(), optional: z.boolean().optional() }))
    .default([]),
  never: z.array(action).default([]),
  otherWrites: z.enum(["fail", "allow", "unscored"]).default("fail"),
  /** A rejected job: a try fails if it ends with this output and these writes. */
  not: options({ output: z.unknown().optional(), writes: z.array(action).default([]) }).optional(),
});
export type Expectations = z.infer<typeof expectations>;

export const evalCase = options({
  version: z.literal(CASE_VERSION, `this Belay reads cases of version ${CASE_VERSION}.`),
  agent: z.string("name the agent or the workflow."),
  from: z.string().optional(),
  expect: expectations,
  at: time,
  context: z.unknown().default({}),
  ...told,
  trigger: trigger.default({ kind: "api", by: OPERATOR }),
  requester: identity.optional(),
  slack: slackOrigin.optional(),
  thread: z.string().optional(),
  earlier: z.array(z.string()).optional(),
  /** The lessons that the run had. They apply unless the app's present ones are fetched. */
  lessons: z.array(options({ agent: z.string(), id: z.string(), text: z.string() })).default([]),
  arrivals: z.array(arrival).default([]),
  calls: z.array(recordedCall).default([]),
  /** What `beforeRun` hooks found, such as a memory's index or an MCP server's tools. */
  starts: z
    .array(
      options({
        agent: z.string(),
        role: z.string().optional(),
        text: z.string().optional(),
        effects: effects.optional(),
      }),
    )
    .default([]),
  moreBudget: z.array(decision).default([]),
  verdicts: z.array(verdict).default([]),
  codingAgents: z
    .array(
      options({
        agent: z.string(),
        status,
        output: z.string().optional(),
        reason: z.string().optional(),
        effects: effects.optional(),
      }),
    )
    .default([]),
});

/** A recorded run, and what a replay of it must do. */
export type EvalCase = z.infer<typeof evalCase>;
