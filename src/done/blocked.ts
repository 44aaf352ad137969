import { z } from "zod";
import { type Tool, tool } from "../definitions/tool.ts";

const reporting = tool<{ lacking: string }, unknown>({
  name: "report_blocked",
  description:
    "End without finishing, because something that only a person can supply is missing: access, a file, a decision. Use this rather than guess or claim success.",
  effect: "local",
  private: false,
  input: z.object({ lacking: z.string().trim().min(1).max(2000).describe("Exactly what is missing.") }),
  run: ({ lacking }) => lacking,
});

/** Lets an agent say that it can't do the job. An agent with `output` or `done` always has it. */
export const reportBlocked: Tool<unknown> = { ...reporting, blocksRun: true };
