import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { isOpen } from "./read.ts";
import { type Span, span } from "./span.ts";
import { type Branch, treeOf } from "./tree.ts";

export const OUTLINE_PAGE = 50;
/** A branch with more spans than this has pages of its own. */
const UNFOLDED = 8;
const WORK: Span["kind"][] = ["model", "try", "checks", "session"];

export const outlineQuery = options({
  under: z.string().optional().describe("The id of the span to look within."),
  only: z.literal("problems").optional(),
  page: z.coerce
    .number<number>()
    .int()
    .optional()
    .describe("From 1. By default the first, or the last of an open run's top level."),
});

const outlineRow = z.object({
  span,
  usd: z.number().nullable().optional().describe("With all that is within it. Null if a price is unknown."),
  folded: z
    .object({ steps: z.number(), problems: z.number(), areItems: z.boolean() })
    .optional()
    .describe("What is directly within it, if that is left out."),
});
export type OutlineRow = z.infer<typeof outlineRow>;

export const outline = z.object({
  rows: z.array(outlineRow).describe("Each is followed by those within it, unless it is folded."),
  under: span.optional(),
  page: z.number(),
  pages: z.number(),
  listed: z.number().describe("How many spans of this level are on all of the pages."),
  hasProblem: z.boolean().describe("Whether there is one in this level or below it."),
  whole: z
    .object({
      spans: z.number(),
      workflow: z.boolean(),
      models: z.array(z.string()),
      longestWorkMs: z.number(),
    })
    .describe("Of the whole run."),
});
export type Outline = z.infer<typeof outline>;

const withProblems = (branches: Branch[]): Branch[] => branches.filter(({ hasProblem }) => hasProblem);

function rowsOf({ span, usd, size, under }: Branch): OutlineRow[] {
  if (size <= UNFOLDED) return [{ span, usd }, ...under.flatMap(rowsOf)];
  const areItems = under[0]?.span.kind === "item";
  return [{ span, usd, folded: { steps: under.length, problems: withProblems(under).length, areItems } }];
}

/** One page of one level of a run's spans. */
export function outlineOf(spans: Span[], query: z.infer<typeof outlineQuery>, now: number): Outline {
  const { top, branches } = treeOf(spans);
  const parent = branches.get(query.under ?? "");
  const level = parent?.under ?? top;
  const listed = query.only ? withProblems(level) : level;
  const pages = Math.max(1, Math.ceil(listed.length / OUTLINE_PAGE));
  const page = Math.min(Math.max(query.page ?? (isOpen(spans) && !parent ? pages : 1), 1), pages);
  return {
    rows: listed.slice((page - 1) * OUTLINE_PAGE, page * OUTLINE_PAGE).flatMap(rowsOf),
    under: parent?.span,
    page,
    pages,
    listed: listed.length,
    hasProblem: level.some(({ hasProblem }) => hasProblem),
    whole: {
      spans: spans.length,
      workflow: spans[0]?.attributes.workflow === true,
      models: [...new Set(spans.map(({ attributes }) => attributes.model))].filter(
        (name) => name !== undefined,
      ),
      longestWorkMs: spans.reduce(
        (most, { kind, start, end = now }) => (WORK.includes(kind) ? Math.max(most, end - start) : most),
        0,
      ),
    },
  };
}
