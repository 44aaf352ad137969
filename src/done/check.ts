import { z } from "zod";
import type { RunInfo } from "../capabilities/run-info.ts";
import { type Role, roleOptions } from "../children/role.ts";
import { checkOptions, fn, options } from "../definitions/check.ts";
import type { AnyContext, MaybePromise } from "../definitions/tool.ts";
import type { Report } from "../records/report.ts";
import { type Duration, duration } from "../util/duration.ts";
import { reviewerInstructions } from "./reviewer.ts";

/** What a check knows of its run. It can write files to work with, but they are not kept. */
export interface CheckInfo<Context = AnyContext>
  extends Omit<RunInfo<Context>, "note" | "flag" | "role" | "depth"> {
  /** What the journal says that the run did. */
  report: Report;
  /** The tool of each call that a person denied, or let expire. */
  declined: string[];
}

/** It can be called again after a crash, so it must only look. */
export interface CodeCheck<Output = string, Context = AnyContext> {
  name: string;
  /** Only `true` passes. A sentence says what is wrong. */
  run(output: Output, run: CheckInfo<Context>): MaybePromise<boolean | string>;
  /** A minute by default. */
  timeout?: Duration;
  /** Whether what it says of a failure is private, as a read's result is. True by default. */
  private?: boolean;
}

/** A child run with a clean context judges the work. It gets no tool that writes. */
export interface Review extends Pick<Role, "tools" | "model" | "budget"> {
  name: string;
  /** What the work must meet. */
  review: string;
}

/** One part of what "done" means. */
export type DoneCheck<Output = string, Context = AnyContext> = CodeCheck<Output, Context> | Review;

/** What a check said, or why it could say nothing. */
export interface Word {
  said?: unknown;
  fault?: string;
}

const name = z.string("say in a few words what it checks.").trim().min(1).max(200);

const codeCheck = options({
  name,
  run: fn<CodeCheck<unknown, unknown>["run"]>(),
  timeout: duration.prefault("1m"),
  private: z.boolean().default(true),
});

const { tools, model, budget } = roleOptions.shape;
const reviewCheck = options({ name, review: z.string().trim().min(1), tools, model, budget }).transform(
  ({ name, review, ...rest }) => ({
    name,
    role: {
      ...rest,
      name: `reviewer of "${name}"`,
      description: review,
      instructions: reviewerInstructions(review),
    },
  }),
);

export type ReadyCodeCheck = z.infer<typeof codeCheck>;
export type ReviewCheck = z.infer<typeof reviewCheck>;
export type ReadyCheck = ReadyCodeCheck | ReviewCheck;

export const isReview = (check: ReadyCheck): check is ReviewCheck => "role" in check;

export function readyCheck(agent: string, given: unknown): ReadyCheck {
  return checkOptions<ReadyCheck>(
    `agent "${agent}": the check`,
    "review" in Object(given) ? reviewCheck : codeCheck,
    given,
  );
}
