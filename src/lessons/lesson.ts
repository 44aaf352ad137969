import { z } from "zod";
import { options } from "../definitions/check.ts";

export const MAX_LESSON_CHARS = 1000;

const lessonText = z.string("say what the agent should do.").trim().min(1).max(MAX_LESSON_CHARS);
export const lessonStatus = z.enum(["proposed", "active", "declined", "withdrawn"]);
const lessonScope = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("customer"), customer: z.string() }),
  z.object({ kind: z.literal("agent") }),
]);
export type LessonScope = z.infer<typeof lessonScope>;

/** It holds ids alone, so nothing of the run is left here when the run is erased. */
const lessonSource = z.object({
  runId: z.string(),
  kind: z.enum(["denial", "edit", "rejection"]),
  approvalId: z.string().optional(),
});

const tally = options({
  passed: z.int().min(0),
  /** The tries that were scored. */
  of: z.int().min(0),
  /** The mean of a try. */
  usd: z.number().min(0).nullable(),
  ms: z.number().min(0),
}).refine(({ passed, of }) => passed <= of, "more tries passed than there were.");

/** Numbers and names alone, for the same reason. */
export const lessonResults = options({
  /** Of the lesson that was tried. */
  digest: z.string("give the digest of the lesson that was tried."),
  verdict: z.enum(["passed", "regressed", "unscored"]),
  models: z.array(z.string().max(200)).max(50),
  without: tally,
  with: tally,
  cases: z
    .array(options({ name: z.string().max(400), verdict: z.string().max(40), without: tally, with: tally }))
    .min(1)
    .max(1000),
});
export type LessonResults = z.infer<typeof lessonResults>;

const act = z.object({ by: z.string(), at: z.string() });

export const lesson = z.object({
  id: z.string(),
  agent: z.string(),
  text: z.string(),
  scope: lessonScope,
  source: lessonSource,
  /** Of its id, agent, text and scope, none of which ever changes. */
  digest: z.string(),
  status: lessonStatus,
  proposed: act,
  evals: z.object({ ...lessonResults.shape, ...act.shape }).optional(),
  accepted: act.optional(),
  declined: act.optional(),
  withdrawn: act.optional(),
});
export type Lesson = z.infer<typeof lesson>;

export const suggestion = z.object({
  agent: z.string(),
  source: lessonSource,
  /** Empty if the person gave no reason. */
  text: z.string(),
  /** Null if the agent names no customer for this run, which leaves only the scope "agent". */
  customer: z.string().nullable(),
});
export type Suggestion = z.infer<typeof suggestion>;

export const proposal = options({
  runId: z.string("name the run."),
  /** Which denial or edit. By default the run's rejection, or else its last. */
  approvalId: z.string().optional(),
  /** The suggested one by default. */
  text: lessonText.optional(),
  scope: z.enum(["customer", "agent"]).default("customer"),
});
export type Proposal = z.infer<typeof proposal>;
